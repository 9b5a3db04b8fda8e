"""The second pass over a file: declips one channel, resamples it to 8 kHz, and removes its offset and clicks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import soxr
from scipy.signal import butter, sosfilt

from moodline.audio import RATE
from moodline.audio.channel_stats import ChannelStats
from moodline.audio.clipping import Clipping, find_clipping
from moodline.audio.declip import declip_samples
from moodline.audio.level import attenuate_clicks, compute_active_power, compute_frame_power
from moodline.audio.options import Declipper

HIGH_PASS = butter(2, 30, "highpass", fs=RATE, output="sos")
MAX_FLOAT16 = 65_504


@dataclass(frozen=True)
class Channel:
    """One conditioned channel."""

    samples: np.ndarray
    """8 kHz at an arbitrary level. Float16, so that 4 hours take 230 MB; its error is 66 dB under the signal."""
    power: np.ndarray
    """The mean square of each 10 ms frame."""
    level: float
    """The RMS of `samples`, excluding pauses."""
    clipped_share: float


def condition_channel(stats: ChannelStats, index: int, declipper: Declipper) -> Channel:
    """Return the channel at index, declipped, high-pass filtered and with its clicks attenuated."""
    blocks, clipped_share = restore_channel(stats, index, declipper)
    samples = np.zeros(round(stats.decoder.samples * RATE / stats.decoder.rate), np.float16)
    filled_count = 0
    state = np.zeros((len(HIGH_PASS), 2))
    for block in blocks:
        block = block[: len(samples) - filled_count]
        if len(block):
            block, state = sosfilt(HIGH_PASS, block / (stats.get_rms(index) or 1), zi=state)
            samples[filled_count : filled_count + len(block)] = block.clip(-MAX_FLOAT16, MAX_FLOAT16).astype(np.float32)
            filled_count += len(block)
    power = compute_frame_power(samples)
    attenuate_clicks(samples, power)
    return Channel(samples, power, float(np.sqrt(compute_active_power(power))), clipped_share)


def restore_channel(stats: ChannelStats, index: int, declipper: Declipper) -> tuple[Iterator[np.ndarray], float]:
    """Return the channel's declipped, centred 8 kHz blocks at their own level, and its clipped fraction."""
    rate = stats.decoder.rate
    centre = float(stats.mean[index])
    clipping = find_clipping(stats.peaks[index], stats.flat[index], centre)
    blocks = stats.iterate_channel(index)
    clipped_share = 0.0
    if clipping:
        clipped_share = (
            sum(np.count_nonzero(clipping.classify_samples(block)) for block in stats.iterate_channel(index))
            / stats.decoder.samples
        )
        if not clipping.is_rounded:
            blocks = declip_samples(blocks, rate, clipping, declipper, clipped_share)
    blocks = _resample_blocks((block - np.float32(centre) for block in blocks), rate)
    if clipping and clipping.is_rounded:
        # The exact clipped samples are already lost, so declipping at the file's own rate would only be slower.
        centred = Clipping(clipping.high - centre, clipping.low - centre, 0.0, is_rounded=True)
        blocks = declip_samples(blocks, RATE, centred, declipper, clipped_share)
    return blocks, float(clipped_share)


def _resample_blocks(blocks: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    if rate == RATE:
        yield from blocks
        return
    resampler = soxr.ResampleStream(rate, RATE, 1)
    yield from (resampler.resample_chunk(block) for block in blocks)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
