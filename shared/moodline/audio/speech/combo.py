"""Combo-SAD (Sadjadi & Hansen 2013) as Gideon et al. 2016 used it, and a more robust rule on the same score."""

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.vq import kmeans
from scipy.fft import irfft, rfft
from scipy.ndimage import convolve1d, maximum_filter1d
from scipy.signal import butter, sosfiltfilt

from moodline.audio import FRAME, RATE
from moodline.audio.condition import Channel
from moodline.audio.declip import compute_prediction_filter
from moodline.audio.level import compute_frame_power
from moodline.features.log_mel import build_mel_triangles

WINDOW_LENGTH = 256
FFT_LENGTH = 2048
PITCH = slice(16, 129)  # lags of 2 to 16 ms, and equally the bins of 62.5 to 500 Hz
SMOOTHING_FRAMES = 25
FRAMES_PER_BATCH = 1024
HANN = np.hanning(WINDOW_LENGTH)
HAMMING = np.hamming(WINDOW_LENGTH).astype(np.float32)
HANN_LAGS = np.correlate(HANN, HANN, "full")[WINDOW_LENGTH - 1 :][: PITCH.stop]
MEL = build_mel_triangles(np.fft.rfftfreq(FFT_LENGTH, 1 / RATE), 80, 0)
TELEPHONE_BAND = butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")


def apply_published_threshold(channel: Channel, threshold: float) -> np.ndarray:
    """Return the frames whose standardized score exceeds threshold."""
    return _dilate_mask(_compute_score(channel) > threshold)


def apply_robust_threshold(channel: Channel, threshold: float) -> np.ndarray:
    """Return the frames that also rise in level, since the published rule finds speech in any noise."""
    score = _compute_score(channel)
    level_db = _smooth_values(10 * np.log10(_compute_band_power(channel.samples) + 1e-12))
    rise_db = level_db - np.percentile(level_db, 5)
    return _dilate_mask(
        ((score > min(threshold, _find_midpoint(score))) & (rise_db > 3)) | ((score > 0.9) & (rise_db > 10))
    )


def compute_voicing_measures(samples: np.ndarray) -> np.ndarray:
    """Return (frames, 5): harmonicity, clarity, prediction gain, periodicity and negative flux."""
    frame_count = -(-len(samples) // FRAME)
    parts = []
    constant_parts = []
    previous_mel = None
    for first_frame in range(0, frame_count, FRAMES_PER_BATCH):
        start = first_frame * FRAME - WINDOW_LENGTH // 2
        end = (min(frame_count, first_frame + FRAMES_PER_BATCH) - 1) * FRAME + WINDOW_LENGTH // 2
        chunk = samples.take(np.arange(start, end), mode="clip").astype(np.float32)
        frames = sliding_window_view(chunk, WINDOW_LENGTH)[::FRAME]
        spectrum = np.maximum(np.abs(rfft(frames * HAMMING, FFT_LENGTH)), 1e-10)
        mel = spectrum @ MEL
        mel /= mel.sum(axis=1, keepdims=True)
        previous_mel = mel[min(1, len(mel) - 1)] if previous_mel is None else previous_mel
        flux = np.abs(np.diff(mel, axis=0, prepend=previous_mel[None])).sum(axis=1)
        previous_mel = mel[-1]
        harmonics = sum(
            np.log(spectrum[:, PITCH.start * harmonic : PITCH.stop * harmonic : harmonic]) for harmonic in range(1, 9)
        )
        parts.append(np.column_stack([*_compute_voicing(frames), np.max(harmonics, axis=1), -flux]).astype(np.float32))
        constant_parts.append(np.ptp(frames, axis=1) == 0)
    values = np.concatenate(parts)
    is_constant = np.concatenate(constant_parts)
    values[is_constant] = values[~is_constant].min(axis=0) if not is_constant.all() else 0
    return values


def _compute_voicing(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lags = irfft(np.abs(rfft(frames * HANN, 2 * WINDOW_LENGTH)) ** 2)[:, : PITCH.stop]
    lags[:, 0] += 1e-30
    corrected = lags / HANN_LAGS
    correlation = (corrected[:, PITCH] / corrected[:, :1]).clip(-0.999, 0.999)
    max_correlation = correlation.max(axis=1)
    min_correlation = correlation.min(axis=1)
    return (
        np.minimum(max_correlation / (1 - max_correlation), 99),
        1 - np.sqrt((1 - max_correlation) / (1 - min_correlation)),
        _compute_prediction_gain(lags[:, :11]),
    )


@numba.njit(cache=True)
def _compute_prediction_gain(lags: np.ndarray) -> np.ndarray:
    return np.array([np.log(row[0] / max(compute_prediction_filter(row.copy())[1], row[0] * 1e-12)) for row in lags])


def _standardize_values(values: np.ndarray, centre: np.ndarray | np.floating) -> np.ndarray:
    sd = values.std(axis=0, ddof=1, dtype=np.float64) if len(values) > 1 else np.float64(0)
    return (values - centre) / np.where(sd > 0, sd, np.inf).astype(np.float32)


def _compute_score(channel: Channel) -> np.ndarray:
    values = compute_voicing_measures(channel.samples)
    values = _standardize_values(values, values.mean(axis=0, dtype=np.float64).astype(np.float32))
    loadings = np.linalg.eigh(values.T @ values).eigenvectors[:, -1]
    smooth = _smooth_values(values @ (loadings if loadings[:4].sum() > 0 else -loadings))
    return _standardize_values(smooth, np.percentile(smooth, 5))


def _smooth_values(values: np.ndarray) -> np.ndarray:
    window = np.hanning(SMOOTHING_FRAMES + 2)[1:-1]
    return convolve1d(values, window / window.sum(), mode="nearest")


def _dilate_mask(mask: np.ndarray) -> np.ndarray:
    return maximum_filter1d(mask, SMOOTHING_FRAMES)


def _find_midpoint(score: np.ndarray) -> float:
    """Return the midpoint of the two centres that one-dimensional k-means finds."""
    centres, _ = kmeans(score.astype(np.float64), np.percentile(score, [5, 95]).astype(np.float64), thresh=0)
    return float(centres.mean())


def _compute_band_power(samples: np.ndarray) -> np.ndarray:
    length = FRAME * 4096
    margin = FRAME * 10
    parts = []
    for start in range(0, len(samples), length):
        left_margin = min(start, margin)
        chunk = samples[start - left_margin : start + length + margin].astype(np.float32)
        parts.append(
            compute_frame_power(sosfiltfilt(TELEPHONE_BAND, chunk, padtype=None)[left_margin : left_margin + length])
        )
    return np.concatenate(parts)
