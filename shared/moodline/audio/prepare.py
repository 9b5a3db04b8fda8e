"""Runs the front end on a file, giving the participant's speech and the recording's quality."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import numpy as np

from moodline.audio import FRAME, RATE
from moodline.audio.channel_stats import compute_channel_stats
from moodline.audio.channels import choose_participant_channel, find_other_speech
from moodline.audio.condition import Channel, condition_channel
from moodline.audio.decode import Decoder
from moodline.audio.options import DEFAULT_FRONT_END, FrontEnd
from moodline.audio.speech import detect_speech
from moodline.audio.speech.spans import convert_mask_to_spans, merge_close_spans, split_long_segments
from moodline.audio.speed_check import Speed, detect_speed
from moodline.audio.status import Status, UnusableAudioError

SPEECH_RMS = 0.1
SILENT_RMS = 1e-4  # -80 dB: the last bit or two of a 16-bit recorder with no microphone behind it
MIN_SEGMENT_FRAMES = 30
SILENT_MESSAGE = "The recording is silent. This is a fault of the recorder, and says nothing about mood."


@dataclass(frozen=True)
class Quality:
    """The quality of a recording as it arrived. A value that could not be measured is None."""

    status: Status
    message: str | None = None
    duration_s: float | None = None
    channels: int | None = None
    channel: int | None = None
    """The channel that was analysed, counted from 0."""
    clipped_share: float | None = None
    rms: float | None = None
    snr_db: float | None = None


@dataclass(frozen=True)
class PreparedCall:
    """The participant's channel at 8 kHz. Spans are (n, 2) arrays in 10 ms frames."""

    samples: np.ndarray
    gain: float
    speech: np.ndarray
    """The detected speech, before short pauses are merged."""
    turns: np.ndarray
    """Speech with short pauses merged, on which rhythm is measured."""
    segments: np.ndarray
    """Turns split to at most 30 s, on which emotion is measured."""
    other_speech: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))
    """The other talker's speech, if they have a channel of their own."""

    def get_samples(self, start: int, end: int) -> np.ndarray:
        """Return the float32 samples from frame start to frame end, at the common speech level."""
        return self.samples[start * FRAME : end * FRAME].astype(np.float32) * np.float32(self.gain)

    def get_segment_audio(self) -> Iterator[np.ndarray]:
        """Return an iterator over each segment's samples."""
        return (self.get_samples(start, end) for start, end in self.segments)

    def convert_to_seconds(self, spans: np.ndarray) -> list[list[float]]:
        """Return spans as [start, end] pairs in seconds."""
        return (np.minimum(spans * FRAME, len(self.samples)) / RATE).tolist()


def prepare_call(
    file: BinaryIO, front_end: FrontEnd = DEFAULT_FRONT_END, *, channel: int | None = None, whole: bool = False
) -> tuple[Quality, PreparedCall | None]:
    """Return the file's quality and, if its status is `ok` or `partial`, its call.

    channel is the participant's, counted from 0. With whole, the file is one segment.
    """
    quality, call = extract_speech(file, front_end, channel=channel, whole=whole)
    speed = detect_speed(call.samples, call.speech) if call and not whole else Speed.NORMAL
    if speed is Speed.NORMAL:
        return quality, call
    message = f"The speech is far too {speed.name.lower()} to be natural: the file declares the wrong sample rate."
    return replace(quality, status=Status.WRONG_SPEED, message=message), None


def extract_speech(
    file: BinaryIO, front_end: FrontEnd = DEFAULT_FRONT_END, *, channel: int | None = None, whole: bool = False
) -> tuple[Quality, PreparedCall | None]:
    """Do all that `prepare_call` does except check the speed of the speech."""
    decoder = Decoder(file)
    try:
        stats = compute_channel_stats(decoder)
    except UnusableAudioError as error:
        return Quality(error.status, str(error)), None
    extent = (decoder.samples / decoder.rate, decoder.channels)
    try:
        channel = choose_participant_channel(stats, channel)
    except UnusableAudioError as error:
        return Quality(error.status, str(error), *extent), None
    rms = stats.get_rms(channel)
    if stats.is_constant(channel):
        return Quality(Status.SILENT, SILENT_MESSAGE, *extent, channel, 0.0, 0.0), None
    conditioned = condition_channel(stats, channel, front_end.declipper)
    is_speech = detect_speech(conditioned, front_end.detector, front_end.threshold)
    is_silent = not is_speech.any() and conditioned.level * rms < SILENT_RMS
    call = None if is_silent else _build_call(conditioned, is_speech, whole)
    if call:
        call = replace(call, other_speech=find_other_speech(stats, channel, conditioned, is_speech))
    status = Status.PARTIAL if decoder.damage else Status.OK
    message = decoder.damage
    if is_silent:
        status = Status.SILENT
        message = SILENT_MESSAGE
    elif call is None:
        speech_message = "Too little speech was found." if is_speech.any() else "No speech was found."
        status = Status.NO_SPEECH
        message = " ".join(filter(None, [speech_message, decoder.damage]))
    return Quality(
        status, message, *extent, channel, conditioned.clipped_share, rms, _compute_snr_db(conditioned, is_speech)
    ), call


def _build_call(conditioned: Channel, is_speech: np.ndarray, whole: bool) -> PreparedCall | None:
    speech = convert_mask_to_spans(is_speech)
    turns = np.array([[0, len(is_speech)]]) if whole else merge_close_spans(speech)
    turns = turns[turns[:, 1] - turns[:, 0] >= MIN_SEGMENT_FRAMES]
    if not len(turns):
        return None
    level = float(np.sqrt(conditioned.power[is_speech].mean())) if is_speech.any() else 0.0
    segments = turns if whole else split_long_segments(turns, speech, conditioned.power)
    return PreparedCall(conditioned.samples, SPEECH_RMS / (level or conditioned.level or 1), speech, turns, segments)


def _compute_snr_db(conditioned: Channel, is_speech: np.ndarray) -> float | None:
    # Digital zeros are recorder dropouts, not background noise.
    pauses = conditioned.power[~is_speech & (conditioned.power > conditioned.level**2 * 1e-9)]
    speech_power = conditioned.power[is_speech].mean() if is_speech.any() else 0
    return float(10 * np.log10(speech_power / pauses.mean())) if speech_power and len(pauses) else None
