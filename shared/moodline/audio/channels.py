"""Chooses the channel that holds the participant, and finds the other talker's speech. Channels are never mixed."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.ndimage import uniform_filter1d

from moodline.audio.channel_stats import ChannelStats
from moodline.audio.condition import Channel, condition_channel
from moodline.audio.options import Declipper, Detector
from moodline.audio.speech import detect_speech
from moodline.audio.speech.spans import convert_mask_to_spans
from moodline.audio.status import Status, UnusableAudioError

COPY_CORRELATION = 0.999
MIN_TURN_FRAMES = 30
LOUD_WITHIN_DB = 15
TURN_SWING_DB = 15
CROSSTALK_DB = 10


@dataclass(frozen=True)
class _Voice:
    index: int
    level_db: np.ndarray
    """Relative to the channel's loud speech."""
    is_speech: np.ndarray

    @property
    def is_talking(self) -> np.ndarray:
        """Whether each frame is speech that is too loud to be crosstalk."""
        return self.is_speech & (self.level_db > -LOUD_WITHIN_DB)


def choose_participant_channel(stats: ChannelStats, requested_channel: int | None) -> int:
    """Return the index of the participant's channel.

    That is requested_channel, or else the loudest channel with speech. Raise UnusableAudioError if requested_channel
    does not exist, or if it is None and two channels hold different talkers.
    """
    channels = stats.decoder.channels
    if requested_channel is not None:
        if not 0 <= requested_channel < channels:
            raise UnusableAudioError(
                Status.UNDECODABLE,
                f"There is no channel {requested_channel}: the file has {channels}, numbered from 0.",
            )
        return requested_channel
    distinct: list[int] = []
    for index in sorted(range(channels), key=stats.get_rms, reverse=True):
        if not stats.is_constant(index) and not any(_is_copy(stats, index, other) for other in distinct):
            distinct.append(index)
    if len(distinct) < 2:
        return distinct[0] if distinct else 0
    voices = list(filter(None, (_detect_voice(stats, index) for index in distinct)))
    for one, other in combinations(voices, 2):
        if _has_alternating_talkers(one, other):
            first, second = sorted((one.index, other.index))
            raise UnusableAudioError(
                Status.TWO_TALKERS,
                f"Channels {first} and {second} hold different talkers. Name the participant's channel.",
            )
    return voices[0].index if voices else distinct[0]


def find_other_speech(stats: ChannelStats, index: int, channel: Channel, is_speech: np.ndarray) -> np.ndarray:
    """Return the (n, 2) spans in which someone speaks on another channel than the participant's, which is index."""
    is_other_speech = np.zeros(len(is_speech), bool)
    other_indexes = [
        other_index
        for other_index in range(stats.decoder.channels)
        if other_index != index and not stats.is_constant(other_index) and not _is_copy(stats, other_index, index)
    ]
    voice = _build_voice(index, channel, is_speech) if other_indexes else None
    for other_index in other_indexes:
        other = _detect_voice(stats, other_index) if voice else None
        if voice and other and _has_alternating_talkers(voice, other):
            is_crosstalk = voice.is_speech & (other.level_db < voice.level_db - CROSSTALK_DB)
            is_other_speech |= other.is_speech & ~is_crosstalk
    spans = convert_mask_to_spans(is_other_speech)
    return spans[spans[:, 1] - spans[:, 0] >= MIN_TURN_FRAMES]


def _is_copy(stats: ChannelStats, one: int, other: int) -> bool:
    """Return whether two channels hold one waveform. The level bound excludes a much quieter second talker."""
    is_correlated = abs(stats.covariance[one, other]) > COPY_CORRELATION * stats.get_rms(one) * stats.get_rms(other)
    return bool(is_correlated and stats.get_rms(one) > stats.get_rms(other) / 2)


def _detect_voice(stats: ChannelStats, index: int) -> _Voice | None:
    channel = condition_channel(stats, index, Declipper.NONE)
    return _build_voice(index, channel, detect_speech(channel, Detector.NEURAL))


def _build_voice(index: int, channel: Channel, is_speech: np.ndarray) -> _Voice | None:
    if is_speech.sum() < MIN_TURN_FRAMES:
        return None
    level_db = 10 * np.log10(uniform_filter1d(channel.power.astype(np.float64), 15).clip(1e-12))
    return _Voice(index, level_db - np.percentile(level_db[is_speech], 90), is_speech)


def _has_alternating_talkers(one: _Voice, other: _Voice) -> bool:
    """Return whether the level difference of two channels varies, as it does only with two talkers."""
    balance_db = one.level_db - other.level_db
    return (
        _compute_sustained_peak(balance_db[one.is_talking]) + _compute_sustained_peak(-balance_db[other.is_talking])
        > TURN_SWING_DB
    )


def _compute_sustained_peak(values: np.ndarray) -> float:
    return float(np.sort(values)[-min(len(values), max(MIN_TURN_FRAMES, len(values) // 50))])
