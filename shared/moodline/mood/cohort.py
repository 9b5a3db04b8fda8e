"""COHORT.csv: a row for each call, with the ratings on the rows of assessment calls."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from moodline.assessments.scales import HAMD, YMRS
from moodline.mood.history import CallKind, Rating
from moodline.tabular import Row, normalize_name, read_table

COLUMNS = ("participant", "recorded_at", "kind", "device", "file", "hamd", "ymrs")
TIME_EXAMPLE = "2026-03-01T14:30:00-05:00"


@dataclass(frozen=True)
class CohortCall:
    """One row of a cohort table."""

    participant: str
    recorded_at: datetime
    kind: CallKind
    device: str
    name: str
    """The file as the table names it."""
    path: Path
    rating: Rating | None


def read_cohort(table: Path) -> list[CohortCall]:
    """Return the table's calls in its order, without duplicate rows. Raise TableError for an invalid row."""
    calls: dict[tuple[str, datetime], tuple[CohortCall, int]] = {}
    ratings: dict[object, tuple[Rating, int]] = {}
    for row in read_table(table, COLUMNS):
        call = _parse_call(row)
        existing, line = calls.setdefault((call.participant, call.recorded_at), (call, row.line))
        if existing != call:
            raise row.build_error(f"line {line} has another call of {call.participant} at the same time.")
        if call.rating:
            rating, line = ratings.setdefault((call.participant, call.rating.day), (call.rating, row.line))
            if rating != call.rating:
                raise row.build_error(f"line {line} gives {call.participant} other ratings for the same day.")
    return [call for call, _ in calls.values()]


def _parse_call(row: Row) -> CohortCall:
    recorded_at = _parse_time(row)
    (hamd, ymrs) = (row.parse_optional_count(scale.name, scale.max_total) for scale in (HAMD, YMRS))
    kind = normalize_name(row.get_text("kind"))
    if kind not in [member.value for member in CallKind]:
        raise row.build_error(f"kind is {row.get('kind')!r}; it must be assessment or personal.")
    rating = None if hamd is None and ymrs is None else Rating(recorded_at.date(), hamd, ymrs)
    if rating:
        row.require_all_cells()
    participant = row.get_identifier("participant")
    device = row.get_identifier("device")
    return CohortCall(
        participant, recorded_at, CallKind(kind), device, row.get_text("file"), row.resolve_file(), rating
    )


def _parse_time(row: Row) -> datetime:
    text = row.get_text("recorded_at")
    try:
        recorded_at = datetime.fromisoformat(
            re.sub(r"\s*(UTC|GMT|z)$", "Z", re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", text))
        )
    except ValueError:
        raise row.build_error(f"recorded_at is {text!r}. Write the year first, as in {TIME_EXAMPLE}.") from None
    if recorded_at.tzinfo is None:
        raise row.build_error(f"recorded_at is {text!r}, which has no UTC offset. Write it as in {TIME_EXAMPLE}.")
    return recorded_at
