"""HamD-17 and YMRS: item names and ranges only, as the wording of the items may be under copyright."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from moodline.errors import MoodlineError

SUICIDE_ITEM = 3
"""Its number in the HamD."""
MIN_URGENT_SUICIDE_SCORE = 3


class ScaleError(MoodlineError):
    """A rating or its date is invalid."""


def check_day(day: date) -> date:
    """Return day. Raise ScaleError if it is before 1990, or in the future in every time zone."""
    if not date(1990, 1, 1) <= day <= (datetime.now(UTC) + timedelta(hours=14)).date():
        raise ScaleError(f"the date {day} is in the future, or before 1990.")
    return day


@dataclass(frozen=True)
class Scale:
    """A rating scale whose total is the sum of its items."""

    name: str
    items: tuple[tuple[str, int], ...]
    """Each item's name and highest score."""
    not_assessed: tuple[int, int] | None = None
    """An item number and the value on it that adds nothing."""
    extra_item_count: int = 0
    """Items of a longer form, which stay out of the total."""

    @property
    def max_total(self) -> int:
        """The maximum total."""
        return sum(max_score for _, max_score in self.items)

    def compute_total(self, scores: Sequence[int | None]) -> int:
        """Return the sum of the item scores. Raise ScaleError if one is missing or out of range."""
        if len(scores) not in (len(self.items), len(self.items) + self.extra_item_count):
            raise ScaleError(f"{self.name} has {len(self.items)} items, but {len(scores)} were given.")
        total = 0
        for number, ((name, max_score), score) in enumerate(zip(self.items, scores, strict=False), 1):
            if (number, score) == self.not_assessed:
                continue
            if score is None:
                raise ScaleError(f"{self.name} item {number} ({name}) is blank, and a blank is not a zero.")
            if not 0 <= score <= max_score:
                raise ScaleError(f"{self.name} item {number} ({name}) is {score}, outside 0 to {max_score}.")
            total += score
        return total

    def validate_total(self, total: int | None, scores: Sequence[int | None] | None) -> int | None:
        """Return the total, given directly or as item scores. Raise ScaleError if the two disagree."""
        if total is not None and not 0 <= total <= self.max_total:
            raise ScaleError(f"{self.name} is {total}, outside 0 to {self.max_total}.")
        if scores is None:
            return total
        item_sum = self.compute_total(scores)
        if total not in (None, item_sum):
            raise ScaleError(f"{self.name} is given as {total}, but its items add up to {item_sum}.")
        return item_sum


HAMD = Scale(
    "HamD",
    (
        ("depressed mood", 4),
        ("guilt", 4),
        ("suicide", 4),
        ("early insomnia", 2),
        ("middle insomnia", 2),
        ("late insomnia", 2),
        ("work and activities", 4),
        ("retardation", 4),
        ("agitation", 4),
        ("psychic anxiety", 4),
        ("somatic anxiety", 4),
        ("gastrointestinal", 2),
        ("general somatic", 2),
        ("genital", 2),
        ("hypochondriasis", 4),
        ("weight loss", 2),
        ("insight", 2),
    ),
    not_assessed=(16, 3),
    extra_item_count=4,
)
YMRS = Scale(
    "YMRS",
    (
        ("elevated mood", 4),
        ("motor activity", 4),
        ("sexual interest", 4),
        ("sleep", 4),
        ("irritability", 8),
        ("speech", 8),
        ("thought disorder", 4),
        ("thought content", 8),
        ("disruptive behaviour", 8),
        ("appearance", 4),
        ("insight", 4),
    ),
)


def check_suicide_item(score: int | None, total: int | None, items: Sequence[int | None] | None) -> None:
    """Raise ScaleError if a separately given HamD suicide item is out of range, or contradicts total or items."""
    if score is None:
        return
    max_score = HAMD.items[SUICIDE_ITEM - 1][1]
    if not 0 <= score <= max_score:
        raise ScaleError(f"the HamD suicide item is {score}, outside 0 to {max_score}.")
    if items and items[SUICIDE_ITEM - 1] != score:
        raise ScaleError(f"the HamD suicide item is given as {score}, but item 3 is {items[SUICIDE_ITEM - 1]}.")
    if total is not None and total < score:
        raise ScaleError(f"the HamD suicide item is {score}, which is more than the HamD total of {total}.")
