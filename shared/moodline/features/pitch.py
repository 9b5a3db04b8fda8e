"""Tracks the fundamental frequency by normalized autocorrelation and a best-path search, after Boersma 1993."""

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft
from scipy.ndimage import uniform_filter1d
from scipy.signal.windows import hann

from moodline.audio import FRAME, RATE

MIN_PITCH_HZ = 65
MAX_PITCH_HZ = 600
WINDOW_LENGTH = 360
FFT_LENGTH = 512
WINDOW = hann(WINDOW_LENGTH, sym=False).astype(np.float32)
LAG_RATE = 2 * RATE  # Oversampled, because a peak between two lags would lose to its multiple.
MAX_LAG = LAG_RATE // MIN_PITCH_HZ
MIN_LAG = LAG_RATE // MAX_PITCH_HZ
CANDIDATE_COUNT = 6
VOICING_THRESHOLD = 0.45
OCTAVE_COST = 0.02
OCTAVE_JUMP_COST = 0.25
VOICING_CHANGE_COST = 0.1
NOISE_COST = 0.15
QUIET_SHARE = 10**-2.5  # 25 dB under the speech.
MIN_REMAINING_SHARE = 0.02
WHITENING_FLOOR = 0.01  # No band is raised by more than 20 dB.
FREQUENCIES_HZ = np.fft.rfftfreq(FFT_LENGTH, 1 / RATE)
PASSBAND = 1 / (1 + (100 / (FREQUENCIES_HZ + 1)) ** 4) / (1 + (FREQUENCIES_HZ / 1200) ** 4)
MAX_STEP_FRAMES = 2
MAX_SAMPLED_FRAMES = 500
MAX_CHUNK_FRAMES = 2000


def _compute_autocorrelation(power: np.ndarray) -> np.ndarray:
    correlation = irfft(power, 2 * FFT_LENGTH)[..., : MAX_LAG + 2]
    return correlation / np.maximum(correlation[..., :1], 1e-20)


WINDOW_CORRELATION = _compute_autocorrelation(np.abs(rfft(WINDOW, FFT_LENGTH)) ** 2)


def track_pitch(samples: np.ndarray, frames: np.ndarray, noise_frames: np.ndarray) -> np.ndarray:
    """Return the pitch in Hz at each of frames, with NaN for an unvoiced one.

    samples are at 8 kHz. frames are the ascending indexes of 10 ms frames of speech, about 20 ms apart within a run.
    noise_frames are frames without speech, whose spectrum is subtracted. There may be none.
    """
    noise_power = np.zeros(len(FREQUENCIES_HZ), np.float32)
    if len(noise_frames):
        # The median ignores stray sounds. For noise, it is the mean times the logarithm of 2.
        noise_power = np.median(_compute_power(samples, _sample_frames(noise_frames)), axis=0) / np.float32(np.log(2))
    speech_power = _subtract_noise(_compute_power(samples, _sample_frames(frames)), noise_power)
    weights = _compute_band_weights(speech_power.mean(axis=0))
    energies = speech_power.sum(axis=1, dtype=np.float64) + 1e-20
    quiet_energy = QUIET_SHARE * (energies**2).sum() / energies.sum()
    parts = []
    for chunk in np.split(frames, range(MAX_CHUNK_FRAMES, len(frames), MAX_CHUNK_FRAMES)):
        power = _subtract_noise(_compute_power(samples, chunk), noise_power)
        weighted_power = power * weights
        octaves, strengths = _find_candidates(_compute_autocorrelation(weighted_power) / WINDOW_CORRELATION)
        # A frame that is quiet, or is barely above the noise, needs more periodicity to count as voiced.
        strengths[:, 0] += np.maximum(0, 1 - power.sum(axis=1) / quiet_energy)
        strengths[:, 0] += NOISE_COST * (noise_power @ weights) / (weighted_power.sum(axis=1) + 1e-20)
        parts.append(_find_best_path(octaves, strengths, np.diff(chunk, prepend=0) > MAX_STEP_FRAMES))
    return np.concatenate(parts)


def _sample_frames(frames: np.ndarray) -> np.ndarray:
    return frames[:: len(frames) // MAX_SAMPLED_FRAMES + 1]


def _compute_power(samples: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Return the (frames, bins) power spectra of windows that are centred on frames, as far as the samples allow."""
    windows = sliding_window_view(samples, WINDOW_LENGTH)
    starts = (frames * FRAME + (FRAME - WINDOW_LENGTH) // 2).clip(0, len(windows) - 1)
    spectra = rfft(windows[starts].astype(np.float32) * WINDOW, FFT_LENGTH)
    return spectra.real**2 + spectra.imag**2


def _subtract_noise(power: np.ndarray, noise_power: np.ndarray) -> np.ndarray:
    return np.maximum(power - noise_power, MIN_REMAINING_SHARE * power)


def _compute_band_weights(mean_power: np.ndarray) -> np.ndarray:
    """Return weights that undo the microphone's response and then favour the low harmonics."""
    envelope = uniform_filter1d(mean_power / (mean_power.max() or 1), 15)
    return (PASSBAND / (envelope + WHITENING_FLOOR * envelope.max() + 1e-12)).astype(np.float32)


@numba.njit(cache=True)
def _find_candidates(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's candidates as log2 Hz, and their strengths. Candidate 0 is unvoiced."""
    octaves = np.zeros((len(correlation), CANDIDATE_COUNT))
    strengths = np.full((len(correlation), CANDIDATE_COUNT), -9.0)
    for frame in range(len(correlation)):
        row = correlation[frame]
        strengths[frame, 0] = VOICING_THRESHOLD
        for lag in range(MIN_LAG, MAX_LAG + 1):
            if row[lag] < VOICING_THRESHOLD / 2 or row[lag] <= row[lag - 1] or row[lag] < row[lag + 1]:
                continue
            slope = (row[lag + 1] - row[lag - 1]) / 2
            offset = slope / (2 * row[lag] - row[lag - 1] - row[lag + 1])
            peak = row[lag] + slope * offset / 2
            octave = np.log2(LAG_RATE / (lag + offset))
            strength = min(peak, 1 / peak) - OCTAVE_COST * (np.log2(MAX_PITCH_HZ) - octave)
            weakest = 1 + np.argmin(strengths[frame, 1:])
            if strength > strengths[frame, weakest]:
                strengths[frame, weakest] = strength
                octaves[frame, weakest] = octave
    return octaves, strengths


@numba.njit(cache=True)
def _find_best_path(octaves: np.ndarray, strengths: np.ndarray, starts_run: np.ndarray) -> np.ndarray:
    """Return the frequencies on the path with the highest total strength, less the cost of its transitions."""
    totals = strengths.copy()
    predecessors = np.zeros(strengths.shape, np.int64)
    for frame in range(1, len(totals)):
        for candidate in range(CANDIDATE_COUNT):
            best_total = -np.inf
            for previous in range(CANDIDATE_COUNT):
                if starts_run[frame]:
                    cost = 0.0
                elif candidate and previous:
                    cost = OCTAVE_JUMP_COST * abs(octaves[frame, candidate] - octaves[frame - 1, previous])
                else:
                    cost = VOICING_CHANGE_COST if candidate or previous else 0.0
                if totals[frame - 1, previous] - cost > best_total:
                    best_total = totals[frame - 1, previous] - cost
                    predecessors[frame, candidate] = previous
            totals[frame, candidate] += best_total
    pitch_hz = np.full(len(totals), np.nan)
    chosen = np.argmax(totals[-1]) if len(totals) else 0
    for frame in range(len(totals) - 1, -1, -1):
        if chosen:
            pitch_hz[frame] = 2 ** octaves[frame, chosen]
        chosen = predecessors[frame, chosen]
    return pitch_hz
