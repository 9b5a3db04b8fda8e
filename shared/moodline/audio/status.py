"""The outcome of reading a recording."""

from enum import StrEnum

from moodline.errors import MoodlineError


class Status(StrEnum):
    """Whether a recording could be analysed, and if not, why."""

    OK = "ok"
    PARTIAL = "partial"
    NO_SPEECH = "no_speech"
    SILENT = "silent"
    TWO_TALKERS = "two_talkers"
    WRONG_SPEED = "wrong_speed"
    UNDECODABLE = "undecodable"
    TOO_LONG = "too_long"


class UnusableAudioError(MoodlineError):
    """A recording cannot be analysed, for the reason in `status`."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status
