"""A participant's calls and ratings: the input of the mood methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import groupby

from moodline.assessments.labels import Label, LabelRule, compute_mood_label
from moodline.emotion.segments import Segment, Spread
from moodline.features.prosody_values import Conditions, Prosody

Rhythm = Mapping[str, float] | None
EARLIEST_START = datetime(2001, 1, 2, tzinfo=UTC)  # A device that loses its clock restarts in 1970, 1980, 2000 or 2001.
CLOCK_SLACK = timedelta(minutes=15)


class CallKind(StrEnum):
    """Whether a call is an interview with the clinic or any other call."""

    ASSESSMENT = "assessment"
    PERSONAL = "personal"


@dataclass(frozen=True)
class Acoustics:
    """A call's recording quality."""

    duration_s: float | None = None
    clipped_share: float | None = None
    rms: float | None = None
    snr_db: float | None = None


@dataclass(frozen=True)
class Call:
    """One analysed call."""

    id: str
    started_at: datetime
    """In the participant's local time."""
    kind: CallKind
    device: str
    """The device's id. Each device has its own baseline of emotion, and all share one of prosody."""
    device_model: str = ""
    segments: Sequence[Segment] = ()
    """Empty if the call has no emotion scores."""
    profile: Mapping[str, Spread] = field(default_factory=dict)
    prosody: Prosody = field(default_factory=Prosody)
    conditions: Conditions = field(default_factory=Conditions)
    rhythm: Rhythm = None
    acoustics: Acoustics = Acoustics()
    published_rhythm: Mapping[str, Rhythm] = field(default_factory=dict)
    """By each of the paper's front ends, if that was requested."""
    is_in_known_episode: bool = False
    """An earlier version of the analysis found an episode here, with a baseline that is no longer available."""

    @cached_property
    def day(self) -> date:
        """The local date on which the call started."""
        return self.started_at.date()

    @cached_property
    def speech_s(self) -> float:
        """The total length of the segments, in seconds."""
        return sum(segment.end_s - segment.start_s for segment in self.segments)


@dataclass(frozen=True)
class Rating:
    """The HamD and YMRS totals of one day."""

    day: date
    hamd: int | None
    ymrs: int | None

    def get_label(self, rule: LabelRule) -> Label | None:
        """Return the mood label under rule, or None if a total is missing."""
        return compute_mood_label(self.hamd, self.ymrs, rule)


@dataclass(frozen=True)
class ParticipantHistory:
    """One participant's calls and ratings."""

    code: str
    calls: Sequence[Call]
    ratings: Sequence[Rating]


def sort_calls(calls: Sequence[Call]) -> list[Call]:
    """Return calls by start time."""
    # Timestamps, because datetimes of one zone compare by the wall clock, which repeats an hour each autumn.
    return sorted(calls, key=lambda call: (call.started_at.timestamp(), call.id))


def find_duplicate_calls(calls: Sequence[Call]) -> set[str]:
    """Return the ids of the calls that repeat an earlier one's start time and segments."""
    duplicate_ids = set()
    for _, group in groupby(sort_calls(calls), lambda call: call.started_at.timestamp()):
        simultaneous = list(group)
        if len(simultaneous) > 1:
            first_ids = {tuple(call.segments): call.id for call in reversed(simultaneous)}
            duplicate_ids |= {call.id for call in simultaneous} - set(first_ids.values())
    return duplicate_ids


def is_plausible_start(started_at: datetime) -> bool:
    """Return whether started_at is neither in the future nor from a reset clock."""
    return EARLIEST_START <= started_at <= datetime.now(UTC) + CLOCK_SLACK
