"""Kaldi's 40 log-mel bands at 8 kHz, without dither: the input of Conv-Pool."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from moodline.audio import FRAME, RATE

BANDS = 40
WINDOW_LENGTH = 200
FFT_LENGTH = 256
POVEY_WINDOW = (np.hanning(WINDOW_LENGTH) ** 0.85).astype(np.float32)


def build_mel_triangles(frequencies_hz: np.ndarray, band_count: int, min_hz: float) -> np.ndarray:
    """Return (frequencies, bands) unit-peak triangles up to 4 kHz, linear and evenly spaced in mel."""
    edges = np.linspace(np.log1p(min_hz / 700), np.log1p(RATE / 2 / 700), band_count + 2)
    return np.array(
        [np.interp(np.log1p(frequencies_hz / 700), edges[band : band + 3], [0, 1, 0]) for band in range(band_count)],
        np.float32,
    ).T


FILTERS = build_mel_triangles(np.fft.rfftfreq(FFT_LENGTH, 1 / RATE), BANDS, 20)


def compute_log_mel(samples: np.ndarray) -> np.ndarray:
    """Return (frames, 40), from 25 ms frames every 10 ms. Audio shorter than a frame is padded with zeros."""
    frames = sliding_window_view(np.pad(samples * 32768, (0, max(0, WINDOW_LENGTH - len(samples)))), WINDOW_LENGTH)[
        ::FRAME
    ]
    frames = frames - frames.mean(axis=1, keepdims=True)
    emphasised = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    spectrum = rfft(emphasised * POVEY_WINDOW, FFT_LENGTH)
    return np.log(np.maximum((spectrum.real**2 + spectrum.imag**2) @ FILTERS, np.finfo(np.float32).eps))
