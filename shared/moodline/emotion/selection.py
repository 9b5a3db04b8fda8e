"""Selects which of a participant's segments are rated, as Khorram et al. 2018 did."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

MIN_DURATION_S = 3
MAX_DURATION_S = 30
MAX_CALL_S = 3600
CLIPS_PER_INTERVIEW = 10


@dataclass(frozen=True, order=True)
class Candidate:
    """A segment, with the id and the length in seconds of its call."""

    day: date
    call: str
    start_s: float
    end_s: float
    is_interview: bool
    call_s: float


def has_ratable_length(start_s: float, end_s: float) -> bool:
    """Return whether a segment is long enough and short enough to be rated."""
    return MIN_DURATION_S <= round(end_s - start_s, 3) <= MAX_DURATION_S


def compute_weight(day: date, assessment_days: Sequence[date]) -> int:
    """Return 4 on the day of the next of the sorted assessment_days, 3 and 2 on the days before, and else 1."""
    later_days = assessment_days[bisect_left(assessment_days, day) :]
    return max(4 - (later_days[0] - day).days, 1) if later_days else 1


def select_segments(
    segments: Sequence[Candidate],
    assessment_days: Sequence[date],
    personal_count: int,
    rng: np.random.Generator,
    selected: Collection[Candidate] = (),
) -> list[Candidate]:
    """Return new segments, up to a total of 10 from each interview and personal_count from other calls."""
    pools = defaultdict(list)
    days = sorted(assessment_days)
    for segment in sorted(segments):
        if has_ratable_length(segment.start_s, segment.end_s) and segment.call_s <= MAX_CALL_S:
            pools[segment.call if segment.is_interview else None].append(segment)
    new_segments = []
    for interview, pool in pools.items():
        available = [segment for segment in pool if segment not in selected]
        missing_count = (CLIPS_PER_INTERVIEW if interview else personal_count) - (len(pool) - len(available))
        # Sorting by exponential variates divided by the weights samples without replacement.
        sort_keys = rng.exponential(size=len(available)) / [compute_weight(segment.day, days) for segment in available]
        new_segments += [available[index] for index in np.argsort(sort_keys)[: max(missing_count, 0)]]
    return new_segments
