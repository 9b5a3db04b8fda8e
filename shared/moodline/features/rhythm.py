"""The seven rhythm measures of Tilsen & Arvaniti 2013, for each 2 s window of speech."""

import numpy as np
from scipy.fft import rfft, rfftfreq
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, hilbert
from scipy.signal.windows import tukey

from moodline.audio import RATE
from moodline.audio.prepare import PreparedCall
from moodline.features.filtering import ZeroPhaseFilter
from moodline.features.modes import extract_first_two_modes
from moodline.features.rhythm_names import MEASURES, RHYTHM_NAMES
from moodline.features.statistics import compute_series_statistics

RHYTHM_SET = "rhythm-1"
MIN_WINDOWS = 5
WINDOW_FRAMES = 200
HOP_FRAMES = 100
WINDOWS_PER_BATCH = 32

ENVELOPE_RATE = 80
VOWEL_BAND = ZeroPhaseFilter(butter(4, (400, 3920), "bandpass", fs=RATE, output="sos"))
SYLLABLE_BAND = ZeroPhaseFilter(butter(4, 10, fs=RATE, output="sos"))
TAPER = tukey(160, 0.1)
FFT_LENGTH = 2048
FREQUENCIES_HZ = rfftfreq(FFT_LENGTH, 1 / ENVELOPE_RATE)
SLOW_BAND = (FREQUENCIES_HZ >= 1) & (FREQUENCIES_HZ <= 3.5)
FAST_BAND = (FREQUENCIES_HZ > 3.5) & (FREQUENCIES_HZ <= 10)
EDGE_POINTS = 8
MAX_FREQUENCY_HZ = 13.16


def compute_call_rhythm(call: PreparedCall) -> dict[str, float] | None:
    """Return the 217 named statistics, or None if the call has fewer than MIN_WINDOWS windows."""
    starts = [
        start for turn_start, end in call.turns for start in range(turn_start, end - WINDOW_FRAMES + 1, HOP_FRAMES)
    ]
    parts = [np.zeros((0, len(MEASURES)))]
    for index in range(0, len(starts), WINDOWS_PER_BATCH):
        windows = [
            call.get_samples(start, start + WINDOW_FRAMES) for start in starts[index : index + WINDOWS_PER_BATCH]
        ]
        full_windows = [window for window in windows if len(window) == 2 * RATE]
        if full_windows:
            parts.append(compute_window_rhythm(np.stack(full_windows)))
    series = np.concatenate(parts)
    if len(series) < MIN_WINDOWS:
        return None
    return dict(zip(RHYTHM_NAMES, compute_series_statistics(series).T.ravel().tolist(), strict=True))


def compute_window_rhythm(windows: np.ndarray) -> np.ndarray:
    """Return (windows, 7) from (windows, 16000) samples, omitting windows with no measurable rhythm."""
    envelopes = compute_envelopes(windows)
    modes = extract_first_two_modes(envelopes)
    power = uniform_filter1d(np.abs(rfft(envelopes, FFT_LENGTH)) ** 2, 25, mode="mirror")
    with np.errstate(all="ignore"):
        magnitudes = np.abs(modes).sum(axis=2)
        values = np.column_stack(
            [
                power[:, SLOW_BAND].sum(axis=1) / power[:, FAST_BAND].sum(axis=1),
                power[:, SLOW_BAND | FAST_BAND]
                @ FREQUENCIES_HZ[SLOW_BAND | FAST_BAND]
                / power[:, SLOW_BAND | FAST_BAND].sum(axis=1),
                magnitudes[1] / magnitudes[0],
                *_compute_frequency(modes[0]),
                *_compute_frequency(modes[1]),
            ]
        )
    return values[np.isfinite(values).all(axis=1) & magnitudes.all(axis=0)]


def compute_envelopes(windows: np.ndarray) -> np.ndarray:
    """Return the (windows, 160) amplitude envelopes at 80 Hz. A flat envelope is all zeros."""
    padding = VOWEL_BAND.margin
    samples = np.zeros((windows.shape[1] + 2 * padding, len(windows)))
    samples[padding:-padding] = (windows - windows.mean(axis=1, keepdims=True)).T
    VOWEL_BAND.filter_samples(samples, padding)
    SYLLABLE_BAND.filter_samples(np.abs(samples, out=samples), padding)
    smooth = np.ascontiguousarray(samples[padding : -padding : RATE // ENVELOPE_RATE].T)
    centred = smooth - smooth.mean(axis=1, keepdims=True)
    peak = np.abs(centred).max(axis=1, keepdims=True)
    return centred / np.where(peak > 1e-9, peak, np.inf) * TAPER


def _compute_frequency(modes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and SD of each mode's instantaneous frequency, without its ends and outliers."""
    frequencies_hz = (
        np.diff(np.unwrap(np.angle(hilbert(modes))))[:, EDGE_POINTS:-EDGE_POINTS] * ENVELOPE_RATE / (2 * np.pi)
    )
    frequencies_hz = np.sort(
        np.where((frequencies_hz >= 0) & (frequencies_hz <= MAX_FREQUENCY_HZ), frequencies_hz, np.inf)
    )
    # Values above an interpolated 99th percentile are those above the order statistic just under it.
    percentile_index = (0.99 * (np.isfinite(frequencies_hz).sum(axis=1, keepdims=True) - 1)).astype(int)
    is_kept = np.isfinite(frequencies_hz) & (
        frequencies_hz <= np.take_along_axis(frequencies_hz, percentile_index, axis=1)
    )
    mean = frequencies_hz.sum(axis=1, where=is_kept) / is_kept.sum(axis=1)
    return mean, np.sqrt(((frequencies_hz - mean[:, None]) ** 2).sum(axis=1, where=is_kept) / (is_kept.sum(axis=1) - 1))
