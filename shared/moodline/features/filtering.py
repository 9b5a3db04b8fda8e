"""SciPy's `sosfiltfilt`, vectorized across windows, since a recursive filter cannot be vectorized along time."""

import numba
import numpy as np
from scipy.signal import sosfilt_zi


class ZeroPhaseFilter:
    """Applies second-order sections forwards and then backwards."""

    def __init__(self, sections: np.ndarray) -> None:
        self.sections = sections
        self.initial_state = sosfilt_zi(sections)
        self.margin = 3 * (2 * len(sections) + 1)

    def filter_samples(self, samples: np.ndarray, padding: int) -> None:
        """Filter (time, windows) samples in place. They have `padding` rows of work space at each end."""
        edge = self.margin
        x = samples[padding - self.margin : len(samples) - padding + self.margin]
        x[:edge] = 2 * x[edge] - x[2 * edge : edge : -1]
        x[-edge:] = 2 * x[-edge - 1] - x[-edge - 2 : -2 * edge - 2 : -1]
        for step in (1, -1):
            _apply_sections(x, self.sections, self.initial_state[:, :, None] * x[min(step, 0)], step)


@numba.njit(cache=True, fastmath={"contract"})
def _apply_sections(x: np.ndarray, sections: np.ndarray, state: np.ndarray, step: int) -> None:
    for count in range(len(x)):
        row = x[count if step > 0 else len(x) - 1 - count]
        for index in range(len(sections)):
            b0 = sections[index, 0]
            b1 = sections[index, 1]
            b2 = sections[index, 2]
            a1 = sections[index, 4]
            a2 = sections[index, 5]
            for window in range(len(row)):
                sample = row[window]
                row[window] = output = b0 * sample + state[index, 0, window]
                state[index, 0, window] = b1 * sample - a1 * output + state[index, 1, window]
                state[index, 1, window] = b2 * sample - a2 * output
