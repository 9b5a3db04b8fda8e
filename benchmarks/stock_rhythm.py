"""Compute the rhythm measures with SciPy, one window at a time, as a reference for the optimized implementation.

The constants are not imported from moodline, so that the comparison also detects a change to one of them.
"""

from collections.abc import Callable

import numpy as np
from scipy import signal
from scipy.interpolate import CubicSpline

SAMPLE_RATE = 8000
ENVELOPE_RATE = 80
ENVELOPE_SAMPLES = 160
BAND_PASS = signal.butter(4, (400, 3920), "bandpass", fs=SAMPLE_RATE, output="sos")
LOW_PASS = signal.butter(4, 10, fs=SAMPLE_RATE, output="sos")
FFT_SIZE = 2048
SMOOTHING_BINS = 25
MODE_COUNT = 2
MAX_SIFT_ITERATIONS = 10
SIFT_TOLERANCE = 0.1
EDGE_SAMPLES = 8
MAX_MODE_FREQUENCY_HZ = 13.16


def compute_stock_envelope(window: np.ndarray) -> np.ndarray:
    """Return the normalized, tapered amplitude envelope, of shape (160,), of a 2 s window at 8 kHz."""
    rectified = np.abs(signal.sosfiltfilt(BAND_PASS, window - window.mean()))
    envelope = signal.sosfiltfilt(LOW_PASS, rectified)[:: SAMPLE_RATE // ENVELOPE_RATE]
    envelope -= envelope.mean()
    taper = signal.windows.tukey(ENVELOPE_SAMPLES, 0.1)
    return envelope / np.abs(envelope).max() * taper


def compute_intrinsic_modes(envelope: np.ndarray) -> list[np.ndarray]:
    """Return the first two intrinsic mode functions of envelope, with splines that are zero beyond both ends."""
    modes: list[np.ndarray] = []
    for _ in range(MODE_COUNT):
        mode = envelope - sum(modes)
        for _ in range(MAX_SIFT_ITERATIONS):
            maxima, minima = _find_extrema(mode)
            local_mean = (_interpolate_extrema(mode, maxima) + _interpolate_extrema(mode, minima)) / 2
            relative_change = np.sum(local_mean**2) / np.sum(mode**2)
            mode = mode - local_mean
            extremum_count = sum(len(indices) for indices in _find_extrema(mode))
            zero_crossing_count = np.count_nonzero(np.diff(np.sign(mode)))
            if relative_change <= SIFT_TOLERANCE and abs(extremum_count - zero_crossing_count) <= 1:
                break
        modes.append(mode)
    return modes


def compute_stock_measures(
    window: np.ndarray, compute_modes: Callable[[np.ndarray], list[np.ndarray]] = compute_intrinsic_modes
) -> list[float]:
    """Return the seven rhythm measures of a 2 s window at 8 kHz.

    They are the envelope's ratio of power in 1 to 3.5 Hz to that in 3.5 to 10 Hz, its spectral centroid in Hz, the
    amplitude ratio of its second mode to its first, and the mean and SD of each mode's instantaneous frequency in Hz.
    """
    envelope = compute_stock_envelope(window)
    raw_power = np.abs(np.fft.rfft(envelope, FFT_SIZE)) ** 2
    padded_power = np.pad(raw_power, SMOOTHING_BINS // 2, "reflect")
    power = np.convolve(padded_power, np.ones(SMOOTHING_BINS), "valid")
    frequencies_hz = np.arange(len(power)) * ENVELOPE_RATE / FFT_SIZE
    is_in_band = (frequencies_hz >= 1) & (frequencies_hz <= 10)
    is_low = frequencies_hz <= 3.5
    first_mode, second_mode = compute_modes(envelope)
    measures = [
        power[is_in_band & is_low].sum() / power[is_in_band & ~is_low].sum(),
        np.average(frequencies_hz[is_in_band], weights=power[is_in_band]),
        np.abs(second_mode).sum() / np.abs(first_mode).sum(),
    ]
    for mode in (first_mode, second_mode):
        instantaneous_hz = _compute_instantaneous_frequencies(mode)
        measures += [instantaneous_hz.mean(), instantaneous_hz.std(ddof=1)]
    return measures


def _find_extrema(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the local maxima and of the local minima."""
    return signal.argrelmax(values)[0], signal.argrelmin(values)[0]


def _interpolate_extrema(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    spline = CubicSpline([-1, *indices, ENVELOPE_SAMPLES], [0, *values[indices], 0])
    return spline(np.arange(ENVELOPE_SAMPLES))


def _compute_instantaneous_frequencies(mode: np.ndarray) -> np.ndarray:
    """Return a mode's instantaneous frequencies in Hz, without the edges and the outliers."""
    phase = np.unwrap(np.angle(signal.hilbert(mode)))
    frequencies_hz = np.diff(phase)[EDGE_SAMPLES:-EDGE_SAMPLES] * ENVELOPE_RATE / (2 * np.pi)
    frequencies_hz = frequencies_hz[(frequencies_hz >= 0) & (frequencies_hz <= MAX_MODE_FREQUENCY_HZ)]
    return frequencies_hz[frequencies_hz <= np.percentile(frequencies_hz, 99)]
