"""Signal levels that are robust to pauses, digital zeros and clicks."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter, median_filter

from moodline.audio import FRAME

CHUNK_SIZE = 1 << 18


def split_chunks(samples: np.ndarray, length: int = CHUNK_SIZE) -> Iterator[np.ndarray]:
    """Yield float32 copies of consecutive chunks, since a copy of a long call would not fit in memory."""
    return (samples[start : start + length].astype(np.float32) for start in range(0, len(samples), length))


def compute_frame_power(samples: np.ndarray) -> np.ndarray:
    """Return the mean square of each 10 ms frame. The last frame is padded with zeros."""
    frames = (
        np.pad(chunk, (0, -len(chunk) % FRAME)).reshape(-1, FRAME) for chunk in split_chunks(samples, FRAME * 4096)
    )
    return np.concatenate(
        [
            np.zeros(0, np.float32),
            *(np.einsum("ij,ij->i", chunk_frames, chunk_frames) / FRAME for chunk_frames in frames),
        ]
    )


def compute_active_power(power: np.ndarray) -> float:
    """Return the frame power below which half of the sustained energy lies."""
    sorted_power = np.sort(median_filter(power, 5))
    energy = np.cumsum(sorted_power, dtype=np.float64)
    return float(sorted_power[np.searchsorted(energy, energy[-1] / 2)]) if len(sorted_power) else 0.0


def attenuate_clicks(samples: np.ndarray, power: np.ndarray) -> None:
    """In place, attenuate frames that are far louder than both the call and their neighbours."""
    neighbour_power = maximum_filter(power, footprint=[1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1], mode="constant")
    for frame in np.flatnonzero((power > 2 * compute_active_power(power)) & (power > 10 * neighbour_power)):
        samples[frame * FRAME : (frame + 1) * FRAME] *= np.sqrt(neighbour_power[frame] / power[frame])
        power[frame] = neighbour_power[frame]
