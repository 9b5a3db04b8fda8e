"""The geometry of a participant's chart. x is a percentage, so that it fits any width; y is in pixels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise

from moodline.settings import get_settings
from moodline_records.timeline.schemas import TimelineEntry

USUAL_SDS = 2
Z_90_PERCENT = 1.645
MAX_TICKS = 5


@dataclass(frozen=True)
class Axis:
    """A vertical axis from low to high, `height` pixels tall."""

    low: float
    high: float
    height: int

    def to_y(self, value: float) -> float:
        """Return the pixel offset of value from the top, clamped to the axis."""
        return round(self.height * min(max((self.high - value) / (self.high - self.low), 0), 1), 1)


@dataclass(frozen=True)
class Chart:
    """The calls of one period."""

    start: datetime
    end: datetime
    zone: tzinfo
    calls: Sequence[TimelineEntry]

    @property
    def counted_calls(self) -> list[TimelineEntry]:
        """The calls whose activation and valence describe the participant."""
        return [call for call in self.calls if call.is_counted and call.activation is not None]

    def to_x(self, value: datetime | date) -> float:
        """Return the position of a time, or of a date's noon, as a percentage of the period."""
        moment = value if isinstance(value, datetime) else datetime.combine(value, time(12), self.zone)
        return round(100 * min(max((moment - self.start) / (self.end - self.start), 0), 1), 2)

    def list_ticks(self) -> list[date]:
        """Return at most MAX_TICKS dates to label, a whole number of weeks apart."""
        first = self.start.astimezone(self.zone).date()
        days = (self.end - self.start).days
        step = 7 * math.ceil(days / 7 / MAX_TICKS)
        return [first + timedelta(offset) for offset in range(step // 2, days - step // 4, step)]

    def find_gaps(self) -> list[tuple[datetime, datetime]]:
        """Return the intervals longer than MOODLINE_NO_CALLS_DAYS that have no counted call."""
        call_times = [self.start, *(call.started_at for call in self.counted_calls), self.end]
        max_gap = timedelta(get_settings().no_calls_days)
        return [(start, end) for start, end in pairwise(call_times) if end - start > max_gap]

    def find_device_changes(self) -> list[TimelineEntry]:
        """Return the first call of each device except the first."""
        first_calls: dict[object, TimelineEntry] = {}
        for call in self.calls:
            first_calls.setdefault(call.device_id, call)
        return list(first_calls.values())[1:]

    def build_score_axis(self) -> Axis:
        """Return a symmetric axis that covers every score."""
        limit = math.ceil(max([4, *(abs(call.score or 0) + 0.5 for call in self.calls)]))
        return Axis(-limit, limit, 150)

    def build_emotion_axis(self, measure: str) -> Axis:
        """Return an axis that covers every value and usual range of measure."""
        values = [getattr(call, measure) for call in self.counted_calls]
        values += [edge for call in self.calls for edge in _get_usual_range(call, measure)]
        low = min(values, default=-1)
        high = max(values, default=1)
        return Axis(max(math.floor(10 * low - 0.3) / 10, -1), min(math.ceil(10 * high + 0.3) / 10, 1), 80)

    def build_bands(self, measure: str, axis: Axis) -> Iterator[str]:
        """Yield SVG polygon points for the usual range, split at each gap and change of device."""
        runs: list[list[TimelineEntry]] = []
        for call in (call for call in self.calls if measure in call.usual):
            last = runs[-1][-1] if runs else None
            is_after_gap = not last or call.started_at - last.started_at > timedelta(get_settings().no_calls_days)
            if is_after_gap or (last and last.device_id != call.device_id):
                runs.append([])
            runs[-1].append(call)
        for run in runs:
            low, high = (
                [(self.to_x(call.started_at), axis.to_y(_get_usual_range(call, measure)[edge])) for call in run]
                for edge in (0, 1)
            )
            yield " ".join(f"{x},{y}" for x, y in (*low, *reversed(high)))


def _get_usual_range(call: TimelineEntry, measure: str) -> tuple[float, ...]:
    usual = call.usual.get(measure)
    return (usual.mean - USUAL_SDS * usual.sd, usual.mean + USUAL_SDS * usual.sd) if usual else ()
