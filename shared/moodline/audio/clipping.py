"""Finds the level at which a recording was clipped, from the peaks of its 10 ms frames.

The peaks of unclipped speech become rarer towards the maximum. Clipping concentrates them at one exact value or, after
a codec or resampler has rounded the flat tops, in a narrow cluster.
"""

from dataclasses import dataclass

import numpy as np

CLICK_FRAMES = 3  # Peaks allowed above the clip level, plus one for each 1,000 frames.
CLUSTER_WIDTHS_DB = np.array([0.75, 1.5])
MIN_CLUSTER_Z_SCORE = 5.0


@dataclass(frozen=True)
class Clipping:
    """The levels at which a channel was clipped, with full scale at 1."""

    high: float
    low: float
    """Samples at or beyond these are clipped. Infinite for a polarity that is not."""
    centre: float
    is_rounded: bool

    def classify_samples(self, samples: np.ndarray) -> np.ndarray:
        """Return 1 where a sample is clipped above, -1 where it is clipped below, and 0 elsewhere."""
        return (samples >= self.high).view(np.int8) - (samples <= self.low).view(np.int8)


def find_clipping(peaks: np.ndarray, is_flat: np.ndarray, centre: float) -> Clipping | None:
    """Return a channel's clipping, or None. peaks and is_flat are (2, frames), and centre is the DC offset."""
    offsets = np.array([centre, -centre])
    high, low = (_find_exact_clip_level(side, offset) for side, offset in zip(peaks, offsets, strict=True))
    # A steady tone also has equal peaks, but they are not flat.
    if is_flat[0][peaks[0] == high].sum() + is_flat[1][peaks[1] == low].sum() >= 3:
        return Clipping(high, -low, centre, is_rounded=False)
    level = _find_rounded_clip_level((peaks - offsets[:, None]).max(axis=0))
    return Clipping(centre + level, centre - level, centre, is_rounded=True) if level < np.inf else None


def _count_outliers(frame_count: int) -> int:
    return CLICK_FRAMES + frame_count // 1000


def _find_exact_clip_level(peaks: np.ndarray, offset: float) -> float:
    values, counts = (part[::-1] for part in np.unique(peaks[peaks > offset], return_counts=True))
    above = np.cumsum(counts) - counts
    for rank in np.flatnonzero(above <= _count_outliers(len(peaks))):
        # Coarse codes such as mu-law repeat every value, so the count must far exceed those just below it.
        below = counts[rank + 1 : rank + 4]
        if counts[rank] >= max(3, 3 * below.max(initial=0)) and counts[rank] > above[rank]:
            return float(values[rank])
    return np.inf


def _find_rounded_clip_level(peaks: np.ndarray) -> float:
    level_db = np.sort(20 * np.log10(peaks[peaks > 0]))[: -_count_outliers(len(peaks))]
    if not len(level_db):
        return np.inf

    def count_peaks(low_db: np.ndarray, high_db: np.ndarray | float) -> np.ndarray:
        return np.searchsorted(level_db, high_db) - np.searchsorted(level_db, low_db)

    # For each edge in the top 6 dB, compare the peaks just above it with the density in the 4 dB below it.
    edges = level_db[-1] - np.arange(0, 6, 0.1)[:, None]
    cluster_counts = count_peaks(edges, edges + CLUSTER_WIDTHS_DB)
    expected_counts = count_peaks(edges - 4.5, edges - 0.5) * CLUSTER_WIDTHS_DB / 4
    is_near_top = count_peaks(edges + CLUSTER_WIDTHS_DB + 1, np.inf) < cluster_counts / 2
    z_scores = (
        is_near_top * (cluster_counts - 1.25 * expected_counts) / np.sqrt(cluster_counts + expected_counts + 1)
    ).max(axis=1)
    # A steady tone also has a cluster, but no quieter peaks below it.
    if (
        z_scores.max() < MIN_CLUSTER_Z_SCORE
        or expected_counts[z_scores.argmax(), 0] < cluster_counts[z_scores.argmax(), 0] / 100
    ):
        return np.inf
    return float(10 ** ((edges[z_scores.argmax(), 0] - 0.3) / 20))
