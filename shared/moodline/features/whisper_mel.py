"""Whisper's mel bands below 4 kHz, computed directly from 8 kHz audio: the input of the default emotion model."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.signal.windows import hann

from moodline.audio import FRAME, RATE

BANDS = 62  # of Whisper's 80; the rest reach above 4 kHz
WINDOW_LENGTH = 200
WINDOW = hann(WINDOW_LENGTH, sym=False).astype(np.float32)


def _build_filters() -> np.ndarray:
    """Return Slaney's unit-area triangles: 15 linear mels up to 1 kHz, then 27 for each factor of 6.4."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    frequencies_hz = np.fft.rfftfreq(WINDOW_LENGTH, 1 / RATE)
    triangles = [
        np.interp(frequencies_hz, edges[band : band + 3], [0, 2 / (edges[band + 2] - edges[band]), 0])
        for band in range(BANDS)
    ]
    return np.array(triangles, np.float32).T


FILTERS = _build_filters()


def compute_whisper_mel(samples: np.ndarray) -> np.ndarray:
    """Return (frames, 62) log10 band powers, with a frame every 10 ms."""
    spectrum = rfft(sliding_window_view(np.pad(samples, WINDOW_LENGTH // 2), WINDOW_LENGTH)[:-1:FRAME] * WINDOW)
    return np.log10(np.maximum((spectrum.real**2 + spectrum.imag**2) @ FILTERS, 1e-10))
