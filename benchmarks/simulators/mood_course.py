"""Simulate a participant's weekly mood states and their HamD and YMRS totals."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

BASELINE_WEEK_COUNT = 4
# The upper bound of each integer range is exclusive.
ASYMPTOMATIC_TOTAL_RANGE = (0, 6)
EPISODE_WEEK_RANGE = (2, 5)
REMISSION_WEEK_RANGE = (2, 6)
EPISODE_SEVERITY_RANGE = (0.3, 1)
# The total of a week in an episode is linear in its severity.
TOTAL_INTERCEPT = 7
TOTAL_SLOPE = 18
# An episode can end with one week of residual symptoms.
RESIDUAL_PROBABILITY = 0.5
RESIDUAL_SEVERITY = 0.1
RESIDUAL_TOTAL = 8


class MoodState(StrEnum):
    """Enumerate the values of the `simulated_state` column."""

    EUTHYMIC = "euthymic"
    DEPRESSED = "depressed"
    MANIC = "manic"
    MIXED = "mixed"


@dataclass(frozen=True)
class WeeklyMood:
    """Hold one week's true state, its severity from 0 to 1, and the totals that an assessment would record."""

    state: MoodState
    severity: float
    hamd: int
    ymrs: int


def simulate_course(week_count: int, mania_probability: float, rng: np.random.Generator) -> list[WeeklyMood]:
    """Return week_count weeks: a euthymic baseline, then episodes that alternate with remissions.

    Each episode is manic with probability mania_probability, and depressed otherwise.
    """
    course = _draw_euthymic_weeks(BASELINE_WEEK_COUNT, rng)
    while len(course) < week_count:
        state = MoodState.MANIC if rng.random() < mania_probability else MoodState.DEPRESSED
        course += _draw_episode(state, rng)
        remission_week_count = int(rng.integers(*REMISSION_WEEK_RANGE))
        course += _draw_euthymic_weeks(remission_week_count, rng)
    return course[:week_count]


def _draw_euthymic_weeks(week_count: int, rng: np.random.Generator) -> list[WeeklyMood]:
    return [_draw_week(MoodState.EUTHYMIC, severity=0, elevated_total=0, rng=rng) for _ in range(week_count)]


def _draw_episode(state: MoodState, rng: np.random.Generator) -> list[WeeklyMood]:
    week_count = int(rng.integers(*EPISODE_WEEK_RANGE))
    episode = []
    for severity in rng.uniform(*EPISODE_SEVERITY_RANGE, size=week_count):
        elevated_total = round(TOTAL_INTERCEPT + TOTAL_SLOPE * severity)
        episode.append(_draw_week(state, severity, elevated_total, rng))
    if rng.random() < RESIDUAL_PROBABILITY:
        episode.append(_draw_week(state, RESIDUAL_SEVERITY, RESIDUAL_TOTAL, rng))
    return episode


def _draw_week(state: MoodState, severity: float, elevated_total: int, rng: np.random.Generator) -> WeeklyMood:
    """Draw asymptomatic totals on both scales, then put elevated_total on the scale that measures state."""
    hamd, ymrs = rng.integers(*ASYMPTOMATIC_TOTAL_RANGE, size=2).tolist()
    if state is MoodState.DEPRESSED:
        hamd = elevated_total
    elif state is MoodState.MANIC:
        ymrs = elevated_total
    return WeeklyMood(state, severity, hamd, ymrs)
