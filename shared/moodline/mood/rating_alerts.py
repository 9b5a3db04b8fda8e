"""The ratings that raise an alert regardless of speech."""

from collections.abc import Iterator
from dataclasses import dataclass

from moodline.assessments.scales import MIN_URGENT_SUICIDE_SCORE
from moodline.mood.alert_kinds import AlertKind
from moodline.mood.history import Rating

KIND_MEASURES: dict[str, tuple[str, ...]] = {
    AlertKind.HIGH_HAMD: ("hamd",),
    AlertKind.HIGH_YMRS: ("ymrs",),
    AlertKind.MIXED_STATE: ("hamd", "ymrs"),
    AlertKind.SUICIDE_ITEM: ("suicide_item",),
}
"""For each kind of rating alert, the values that give its severity."""


@dataclass(frozen=True)
class RatingCondition:
    """A reason for an alert, found in a rating."""

    kind: AlertKind
    summary: str
    is_urgent: bool = False


def find_rating_conditions(
    rating: Rating, suicide_item: int | None, high_hamd: int, high_ymrs: int
) -> Iterator[RatingCondition]:
    """Yield the conditions that a rating meets, given the totals at which each scale is high."""
    is_depressed = (rating.hamd or 0) >= high_hamd
    is_manic = (rating.ymrs or 0) >= high_ymrs
    missing_item_note = " The suicide item was not recorded." if suicide_item is None else ""
    if is_depressed and is_manic:
        yield RatingCondition(
            AlertKind.MIXED_STATE, f"HamD is {rating.hamd} and YMRS {rating.ymrs}: both are high.{missing_item_note}"
        )
    elif is_depressed:
        yield RatingCondition(AlertKind.HIGH_HAMD, f"HamD is {rating.hamd}.{missing_item_note}")
    elif is_manic:
        yield RatingCondition(AlertKind.HIGH_YMRS, f"YMRS is {rating.ymrs}.{missing_item_note}")
    if suicide_item:
        yield RatingCondition(
            AlertKind.SUICIDE_ITEM,
            f"The HamD suicide item is {suicide_item}.",
            suicide_item >= MIN_URGENT_SUICIDE_SCORE,
        )
