"""Pairs each rating with the call that recorded its interview."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from moodline.mood.history import Call, CallKind, Rating, sort_calls

DAY = timedelta(days=1)


@dataclass(frozen=True)
class RatedCall:
    """A rating and its interview."""

    rating: Rating
    call: Call

    @property
    def settled_on(self) -> date:
        """The first day on which no later call or rating can change this pair, so that scores may depend on it."""
        return self.rating.day + (DAY if self.call.day == self.rating.day else 2 * DAY)


def pair_assessments(calls: Sequence[Call], ratings: Sequence[Rating]) -> list[RatedCall]:
    """Pair each rating with its day's longest interview, or else with the nearest unpaired one within a day."""
    by_day: dict[date, list[Call]] = defaultdict(list)
    for call in sort_calls(calls):
        if call.kind is CallKind.ASSESSMENT:
            by_day[call.day].append(call)
    rated_days = {rating.day for rating in ratings}
    pairs = []
    for rating in sorted(ratings, key=lambda rating: rating.day):
        same_day = by_day[rating.day]
        if same_day:
            pairs.append(RatedCall(rating, max(same_day, key=lambda call: call.speech_s)))
            continue
        nearby_calls = [call for day in {rating.day - DAY, rating.day + DAY} - rated_days for call in by_day[day]]
        if nearby_calls:
            call = _choose_nearest_call(nearby_calls, rating.day)
            by_day[call.day].remove(call)
            pairs.append(RatedCall(rating, call))
    return pairs


def _choose_nearest_call(calls: Sequence[Call], day: date) -> Call:
    """Return the call that started nearest to noon of day, preferring one with scores."""
    noon = datetime.combine(day, time(12))
    return min(calls, key=lambda call: (not call.segments, abs(call.started_at.replace(tzinfo=None) - noon), call.day))
