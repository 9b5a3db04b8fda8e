"""The kinds of alert."""

from enum import StrEnum


class AlertKind(StrEnum):
    """A value of `Alert.kind`."""

    SPEECH = "speech"
    # From an assessment.
    HIGH_HAMD = "high_hamd"
    HIGH_YMRS = "high_ymrs"
    MIXED_STATE = "mixed_state"
    SUICIDE_ITEM = "suicide_item"
    # The participant is not being monitored.
    BAD_UPLOADS = "bad_uploads"
    NO_CALLS = "no_calls"
    NO_HEARTBEAT = "no_heartbeat"
