"""How speech alerts would have done against a site's own ratings."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import date, timedelta
from itertools import groupby

from moodline.assessments.labels import Label, LabelRule
from moodline.mood.history import Rating

WEEK = timedelta(days=7)
EARLY = 2 * WEEK
MIN_MILD_TOTAL = 7


@dataclass(frozen=True)
class Tally:
    """Counts of rated episodes and of speech alerts."""

    episodes: int = 0
    caught: int = 0
    caught_early: int = 0
    """Within the episode's first two weeks."""
    false_alerts: int = 0
    """In a euthymic week, in the wrong direction, or repeated within one episode."""
    unrated_alerts: int = 0
    well_weeks: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


def _get_direction(rating: Rating) -> Label:
    if max(rating.hamd or 0, rating.ymrs or 0) < MIN_MILD_TOTAL:
        return Label.EUTHYMIC
    if min(rating.hamd or 0, rating.ymrs or 0) >= 10:
        return Label.MIXED
    return Label.MANIC if (rating.ymrs or 0) > (rating.hamd or 0) else Label.DEPRESSED


def tally_alerts(alerts: Sequence[tuple[date, Label]], ratings: Sequence[Rating], rule: LabelRule) -> Tally:
    """Compare alerts, as (day, direction), with ratings.

    A rating covers the week up to it. An episode is a run of ratings in one direction, at least one of which has that
    label under rule.
    """
    rated = sorted((rating for rating in ratings if rating.get_label(rule)), key=lambda rating: rating.day)
    total = Tally()
    unmatched = sorted(alerts)
    for run_direction, ratings_of_run in groupby(rated, _get_direction):
        run = list(ratings_of_run)
        run_alerts = [
            (day, direction)
            for day, direction in unmatched
            if any(rating.day - WEEK < day <= rating.day for rating in run)
        ]
        unmatched = [alert for alert in unmatched if alert not in run_alerts]
        if run_direction is Label.EUTHYMIC:
            total += Tally(
                false_alerts=len(run_alerts), well_weeks=len({rating.day.isocalendar()[:2] for rating in run})
            )
            continue
        correct_days = [day for day, direction in run_alerts if run_direction in (direction, Label.MIXED)]
        total += Tally(false_alerts=len(run_alerts) - bool(correct_days))
        if any(rating.get_label(rule) is run_direction for rating in run):
            total += Tally(
                1, int(bool(correct_days)), int(bool(correct_days) and correct_days[0] <= run[0].day - WEEK + EARLY)
            )
    return total + Tally(unrated_alerts=len(unmatched))
