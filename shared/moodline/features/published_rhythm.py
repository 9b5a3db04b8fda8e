"""Rhythm by the front ends of Gideon et al. 2016, which the paper's systems a to f read."""

from typing import BinaryIO

import numpy as np

from moodline.audio.channel_stats import compute_channel_stats
from moodline.audio.condition import Channel, condition_channel
from moodline.audio.decode import Decoder
from moodline.audio.options import Declipper, Detector
from moodline.audio.prepare import PreparedCall
from moodline.audio.speech import detect_speech
from moodline.audio.speech.spans import convert_mask_to_spans, merge_close_spans
from moodline.features.rhythm import compute_call_rhythm


def compute_published_rhythm(file: BinaryIO, channel: int) -> dict[str, dict[str, float] | None]:
    """Return rhythm by front end: `plain` (Combo-SAD), `rbar` (declipped first) and `whole`."""
    stats = compute_channel_stats(Decoder(file))
    conditioned = condition_channel(stats, channel, Declipper.NONE)
    rhythm = {
        "plain": _measure_in_speech(conditioned),
        "whole": _measure_in_spans(conditioned, np.array([[0, len(conditioned.power)]])),
    }
    if not conditioned.clipped_share:
        return rhythm | {"rbar": rhythm["plain"]}
    del conditioned
    return rhythm | {"rbar": _measure_in_speech(condition_channel(stats, channel, Declipper.RBAR))}


def _measure_in_speech(conditioned: Channel) -> dict[str, float] | None:
    return _measure_in_spans(
        conditioned, merge_close_spans(convert_mask_to_spans(detect_speech(conditioned, Detector.COMBO)))
    )


def _measure_in_spans(conditioned: Channel, turns: np.ndarray) -> dict[str, float] | None:
    return compute_call_rhythm(PreparedCall(conditioned.samples, 1.0, turns, turns, turns))
