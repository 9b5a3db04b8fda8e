"""Why a recording's analysis ended without a result."""

from enum import StrEnum

from moodline.audio.status import Status


class UnscoredReason(StrEnum):
    """A value of `Recording.reason`."""

    # Found in the audio.
    NO_SPEECH = Status.NO_SPEECH.value
    SILENT = Status.SILENT.value
    TOO_LONG = Status.TOO_LONG.value
    TWO_TALKERS = Status.TWO_TALKERS.value
    UNDECODABLE = Status.UNDECODABLE.value
    WRONG_SPEED = Status.WRONG_SPEED.value
    # Found by the platform.
    AUDIO_GONE = "audio_gone"
    NO_CONSENT = "no_consent"
    UNDECRYPTABLE = "undecryptable"
    WORKER_FAILED = "worker_failed"
