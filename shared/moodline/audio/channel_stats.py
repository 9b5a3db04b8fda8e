"""The first pass over a file: computes the whole-file statistics that the second pass needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numba
import numpy as np

from moodline.audio.decode import Decoder

MAX_CACHED_BYTES = 64 << 20  # Shorter files are decoded once, and longer ones again, to bound memory.


@dataclass(frozen=True)
class ChannelStats:
    """The statistics of each channel of a file, with full scale at 1."""

    decoder: Decoder
    peaks: np.ndarray
    """(channels, 2, frames): the highest sample of each 10 ms, and the lowest negated."""
    flat: np.ndarray
    """Shaped like `peaks`: whether the peak lasts for two samples."""
    mean: np.ndarray
    covariance: np.ndarray
    cached_blocks: list[np.ndarray] | None

    def iterate_channel(self, index: int) -> Iterator[np.ndarray]:
        """Return an iterator over the blocks of one channel."""
        return (block[index] for block in self.cached_blocks or self.decoder.iterate_blocks())

    def get_rms(self, index: int) -> float:
        """Return the channel's RMS, excluding its DC offset."""
        return float(np.sqrt(max(self.covariance[index, index], 0)))

    def is_constant(self, index: int) -> bool:
        """Return whether the channel is constant."""
        return bool(self.peaks[index, 0].max() + self.peaks[index, 1].max() < 1e-9) or self.get_rms(index) < 1e-10


def compute_channel_stats(decoder: Decoder) -> ChannelStats:
    """Decode the whole file, and return its statistics."""
    peaks = []
    flat = []
    cached_blocks: list[np.ndarray] | None = []
    total: np.ndarray | float = 0.0
    products: np.ndarray | float = 0.0
    for block in _join_blocks(decoder.iterate_blocks()):
        block_peaks, block_flat = _compute_frame_peaks(block, decoder.rate // 100)
        peaks.append(block_peaks)
        flat.append(block_flat)
        block_float64 = block.astype(np.float64)
        total = total + block_float64.sum(axis=1)
        products = products + block_float64 @ block_float64.T
        if cached_blocks is not None:
            cached_blocks.append(block)
            if decoder.samples * decoder.channels * block.itemsize > MAX_CACHED_BYTES:
                cached_blocks = None
    mean = np.asarray(total) / decoder.samples
    covariance = products / decoder.samples - np.outer(mean, mean)
    return ChannelStats(
        decoder, np.concatenate(peaks, axis=2), np.concatenate(flat, axis=2), mean, covariance, cached_blocks
    )


def _join_blocks(blocks: Iterable[np.ndarray], min_samples: int = 1 << 15) -> Iterator[np.ndarray]:
    """Join the small blocks that pauses and damage produce, to bound the overhead per second of audio."""
    pending = []
    samples = 0
    for block in blocks:
        pending.append(block)
        samples += block.shape[1]
        if samples >= min_samples:
            yield np.concatenate(pending, axis=1)
            pending = []
            samples = 0
    if pending:
        yield np.concatenate(pending, axis=1)


@numba.njit(cache=True)
def _compute_frame_peaks(block: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    channels = len(block)
    frames = -(-block.shape[1] // length)
    peaks = np.empty((channels, 2, frames), np.float32)
    flat = np.zeros((channels, 2, frames), np.bool_)
    for channel in range(channels):
        for frame in range(frames):
            x = block[channel, frame * length : (frame + 1) * length]
            top = bottom = x[0]
            for value in x:
                top = max(top, value)
                bottom = min(bottom, value)
            is_top_flat = is_bottom_flat = False
            for i in range(len(x) - 1):
                is_top_flat |= (x[i] == top) & (x[i + 1] == top)
                is_bottom_flat |= (x[i] == bottom) & (x[i + 1] == bottom)
            peaks[channel, 0, frame] = top
            peaks[channel, 1, frame] = -bottom
            flat[channel, 0, frame] = is_top_flat
            flat[channel, 1, frame] = is_bottom_flat
    return peaks, flat
