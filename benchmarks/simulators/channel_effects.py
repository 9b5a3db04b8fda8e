"""Simulate acoustic channels that alter a recording but not the voice in it.

Each effect takes samples of shape (sample_count,) at SAMPLE_RATE and returns an array of the same shape.
"""

import io
from collections.abc import Callable

import numpy as np
import soundfile
from scipy import signal

from benchmarks.simulators.cohort_files import SAMPLE_RATE

type ChannelEffect = Callable[[np.ndarray, np.random.Generator], np.ndarray]

FRAME_SAMPLES = 200
STFT_WINDOW_SAMPLES = 256
IMPULSE_RESPONSE_S = 0.8
FIRST_REFLECTION_S = 0.004
REVERBERANT_GAIN = 0.3
OVERSUBTRACTION_FACTOR = 3
MIN_SUPPRESSOR_GAIN = 0.03
MIN_COMPRESSOR_ENVELOPE = 0.1
PACKET_SAMPLES = 160
HUM_HARMONIC_COUNT = 20


def compute_speech_rms(samples: np.ndarray) -> float:
    """Return the RMS level with each 25 ms frame weighted by its power, which makes it insensitive to pauses."""
    frame_count = len(samples) // FRAME_SAMPLES
    frames = samples[: frame_count * FRAME_SAMPLES].reshape(frame_count, FRAME_SAMPLES)
    frame_power = np.mean(frames**2, axis=1)
    weighted_power = np.sum(frame_power**2) / np.sum(frame_power)
    return float(np.sqrt(weighted_power))


def add_reverberation(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate a distant microphone: an RT60 of 0.4 to 0.7 s and a direct-to-reverberant ratio of 0 dB."""
    times_s = np.arange(int(IMPULSE_RESPONSE_S * SAMPLE_RATE)) / SAMPLE_RATE
    reflections = rng.standard_normal(len(times_s))
    rt60_s = rng.uniform(0.4, 0.7)
    decay = 10 ** (-3 * times_s / rt60_s)
    impulse_response = reflections * decay * (times_s > FIRST_REFLECTION_S)
    impulse_response /= np.linalg.norm(impulse_response)
    impulse_response[0] = 1
    reverberant = signal.fftconvolve(samples, impulse_response)
    return REVERBERANT_GAIN * reverberant[: len(samples)]


def add_car_noise(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add low-frequency noise at an SNR of 10 to 15 dB."""
    noise = signal.lfilter([1], [1, -0.95], rng.standard_normal(len(samples)))
    snr_db = rng.uniform(10, 15)
    scaled_noise = noise / noise.std() * compute_speech_rms(samples) * 10 ** (-snr_db / 20)
    return samples + scaled_noise


def apply_noise_suppressor(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add white noise at an SNR of 20 dB and suppress it by spectral subtraction, which leaves artefacts."""
    noise = rng.normal(0, compute_speech_rms(samples) / 10, len(samples))
    _, _, noisy_spectrum = signal.stft(samples + noise, nperseg=STFT_WINDOW_SAMPLES)
    _, _, noise_spectrum = signal.stft(noise, nperseg=STFT_WINDOW_SAMPLES)
    noise_power = np.mean(np.abs(noise_spectrum) ** 2)
    noisy_power = np.abs(noisy_spectrum) ** 2 + 1e-20
    gain = np.maximum(1 - OVERSUBTRACTION_FACTOR * noise_power / noisy_power, MIN_SUPPRESSOR_GAIN)
    _, suppressed = signal.istft(noisy_spectrum * gain, nperseg=STFT_WINDOW_SAMPLES)
    return suppressed[: len(samples)]


def apply_headset(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Apply a band-pass filter from about 450 to 2,800 Hz, then 2:1 dynamic range compression."""
    low_cutoff_hz = rng.uniform(400, 500)
    high_cutoff_hz = rng.uniform(2600, 3000)
    band_pass = signal.butter(3, [low_cutoff_hz, high_cutoff_hz], "bandpass", fs=SAMPLE_RATE, output="sos")
    filtered = signal.sosfilt(band_pass, samples)
    smoothing_window = np.hanning(801) / 400  # 100 ms, with unit sum.
    power = np.maximum(signal.fftconvolve(filtered**2, smoothing_window, "same"), 0)
    envelope = np.maximum(np.sqrt(power) / compute_speech_rms(filtered), MIN_COMPRESSOR_ENVELOPE)
    return filtered / np.sqrt(envelope)


def apply_clipping(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Amplify until 3 to 6 % of the samples clip at full scale."""
    clipped_fraction = rng.uniform(0.03, 0.06)
    clipping_level = float(np.quantile(np.abs(samples), 1 - clipped_fraction))
    return np.clip(samples / clipping_level, -1, 1)


def apply_lossy_network(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Encode as GSM 06.10, then lose 5 to 10 % of the 20 ms packets in pairs, each concealed by a fading repeat."""
    encoded = io.BytesIO()
    soundfile.write(encoded, 0.5 * samples / np.abs(samples).max(), SAMPLE_RATE, "GSM610", format="WAV")
    encoded.seek(0)
    decoded = soundfile.read(encoded, frames=len(samples))[0]
    packets = decoded[: len(decoded) // PACKET_SAMPLES * PACKET_SAMPLES].reshape(-1, PACKET_SAMPLES)
    starts_loss = rng.random(len(packets)) < rng.uniform(0.025, 0.05)
    for index in np.flatnonzero(starts_loss | np.roll(starts_loss, 1)):
        packets[index] = 0.5 * packets[index - 1]
    return decoded


def add_mains_hum(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add the buzz of a 50 or 60 Hz supply, with its harmonics, at an SNR of 12 to 18 dB."""
    phases = 2 * np.pi * rng.choice([50, 60]) * np.arange(SAMPLE_RATE) / SAMPLE_RATE
    harmonics = np.arange(1, HUM_HARMONIC_COUNT + 1)[:, None]
    hum = (np.sin(harmonics * phases + rng.uniform(0, 2 * np.pi, harmonics.shape)) / harmonics).sum(axis=0)
    gain = compute_speech_rms(samples) * 10 ** (-rng.uniform(12, 18) / 20) / hum.std()
    return samples + gain * np.resize(hum, len(samples))
