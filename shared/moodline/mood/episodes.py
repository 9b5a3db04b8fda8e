"""Detects episodes with a CUSUM over daily deviations, so that one unusual day raises no alert."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from moodline.assessments.labels import Label
from moodline.mood.history import Call

DIRECTION_LABELS = (Label.MANIC, Label.DEPRESSED)
CUSUM_SLACK = 0.6  # a day must deviate by this much to add anything
CUSUM_THRESHOLD = 4.0
RECOVERY_THRESHOLD = 2.5
MAX_DAILY_GAIN = 0.55 * CUSUM_THRESHOLD
SAME_DAY_CORRELATION = 0.5
MAX_GAP_DAYS = 21


@dataclass
class Episode:
    """A detected episode."""

    direction: Label
    calls: list[Call]
    """The evidence, ending with the call that opened it."""
    last_call: Call
    changes: list[str] = field(default_factory=list)
    """Descriptions of the measures that moved most in the evidence."""
    is_closed: bool = False


@dataclass
class _DailySum:
    """One cumulative sum, in which the calls of a day count together."""

    total: float = 0.0
    calls: list[Call] = field(default_factory=list)
    """The calls since the total was last 0."""
    _before_today: float = 0.0
    _today: list[float] = field(default_factory=list)

    def add_call(self, call: Call, deviation: float, is_recovery: bool) -> None:
        """Add a call's deviation as evidence of an episode or, with is_recovery, of its end."""
        if self.calls and call.day != self.calls[-1].day:
            self._before_today = self.total
            self._today = []
            self.calls = self.calls if self.total else []
        self._today.append(deviation)
        self.calls.append(call)
        count = len(self._today)
        gain = sum(self._today) / np.sqrt(count * (1 + (count - 1) * SAME_DAY_CORRELATION)) - CUSUM_SLACK
        self.total = max(0.0, self._before_today + min(-gain if is_recovery else gain, MAX_DAILY_GAIN))


@dataclass
class CusumDetector:
    """Detects episodes in one direction, from several streams of evidence. Any one of them can open an episode."""

    direction: Label
    episodes: list[Episode] = field(default_factory=list)
    _sums: defaultdict[int, _DailySum] = field(default_factory=lambda: defaultdict(_DailySum))
    """For each stream, the evidence of an episode or, during one, of recovery."""
    _day: date = date.min

    @property
    def is_open(self) -> bool:
        """Whether an episode is ongoing."""
        return bool(self.episodes) and not self.episodes[-1].is_closed

    @property
    def has_elevated_cusum(self) -> bool:
        """Whether an episode is ongoing, or its evidence is over half of the threshold."""
        return self.is_open or any(stream.total > CUSUM_THRESHOLD / 2 for stream in self._sums.values())

    def observe_call(self, call: Call, deviations: Sequence[float]) -> bool:
        """Add a call's deviation in each stream, in SDs, and return whether it opens an episode."""
        if (call.day - self._day).days > MAX_GAP_DAYS:
            self._sums.clear()
            if self.is_open:  # a later episode is a new one, even if no call showed the recovery
                self.episodes[-1].is_closed = True
        self._day = call.day
        for index, deviation in enumerate(deviations):
            self._sums[index].add_call(call, deviation, is_recovery=self.is_open)
        if self.is_open:
            self.episodes[-1].last_call = call
            self.episodes[-1].is_closed = all(stream.total > RECOVERY_THRESHOLD for stream in self._sums.values())
            if not self.is_open:
                self._sums.clear()
            return False
        strongest = max(self._sums.values(), key=lambda stream: stream.total)
        if strongest.total > CUSUM_THRESHOLD:
            self.episodes.append(Episode(self.direction, strongest.calls, call))
            self._sums.clear()
        return self.is_open
