"""Augments clips with simulated voices, rooms and devices, so that a network does not learn its corpus's own."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq
from scipy.signal import fftconvolve, istft, stft

from moodline.audio import RATE
from moodline.audio.channel_stats import compute_channel_stats
from moodline.audio.condition import condition_channel
from moodline.audio.decode import Decoder
from moodline.audio.encode import encode_audio
from moodline.audio.options import DEFAULT_FRONT_END
from moodline.audio.status import UnusableAudioError
from moodline.errors import MoodlineError

CODECS = [("libopus", 8000), ("libopus", 14000), ("libmp3lame", 16000), ("aac", 16000), ("pcm_mulaw", None)]


def decode_and_condition(content: bytes) -> np.ndarray:
    """Return the float32 samples of a file's first channel, as the front end conditions them."""
    channel = condition_channel(compute_channel_stats(Decoder(io.BytesIO(content))), 0, DEFAULT_FRONT_END.declipper)
    return channel.samples.astype(np.float32)


def read_noises(files: Sequence[Path]) -> list[np.ndarray]:
    """Return the samples of each noise file. Raise MoodlineError for one that cannot be decoded."""
    noises = []
    for file in files:
        try:
            noises.append(decode_and_condition(file.read_bytes()))
        except (UnusableAudioError, OSError) as error:
            raise MoodlineError(f"{file}: {error}") from error
    return noises


def augment_audio(samples: np.ndarray, rng: np.random.Generator, noises: Sequence[np.ndarray]) -> np.ndarray:
    """Return samples with a random speed, noise gate, room, equaliser, noise, clipping and codec."""
    signal = soxr.resample(samples, RATE * np.exp(rng.uniform(-0.13, 0.13)), RATE, "MQ")
    if rng.random() < 0.5:
        signal = _apply_noise_gate(signal, rng)
    if rng.random() < 0.35:
        signal = _add_reverberation(signal, rng)
    signal = _apply_filter(signal, _generate_equaliser_db(rng))
    if rng.random() < 0.65:
        signal = signal + _generate_noise(len(signal), rng, noises) * signal.std() * 10 ** (-rng.uniform(10, 35) / 20)
    clipped_share = rng.uniform(0.003, 0.06) if rng.random() < 0.3 else 0
    signal = np.clip(signal / (np.quantile(np.abs(signal), 1 - clipped_share) or 1), -1, 1) * 0.7
    is_encoded = rng.random() < 0.3
    return decode_and_condition(
        encode_audio(signal, *CODECS[rng.integers(len(CODECS))]) if is_encoded else encode_audio(signal)
    )


def _apply_filter(signal: np.ndarray, gains_db: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    fft_length = next_fast_len(len(signal) + 400, real=True)
    return irfft(
        rfft(signal, fft_length) * 10 ** (np.interp(rfftfreq(fft_length, 1 / RATE), *gains_db) / 20), fft_length
    )[: len(signal)]


def _generate_equaliser_db(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    frequencies_hz = np.geomspace(40, 4000, 60)
    octaves = np.log2(frequencies_hz / 600)
    gains = np.interp(octaves, np.linspace(-3, 2.8, 7), rng.normal(0, 3, 7)) + octaves * rng.normal(0, 1.2)
    if rng.random() < 0.4:
        gains -= 10 * np.log10(1 + (rng.uniform(80, 350) / frequencies_hz) ** 6)
        gains -= 10 * np.log10(1 + (frequencies_hz / rng.uniform(3200, 4000)) ** 40)
    return frequencies_hz, gains


def _apply_noise_gate(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Attenuate each frequency's background and decay, as a noise suppressor or a drier room would."""
    spectrum = stft(signal, nperseg=min(256, len(signal)))[2]
    power = np.abs(spectrum) ** 2
    background = np.percentile(power, 20, axis=1, keepdims=True) * rng.uniform(2, 8)
    decay = np.pad(power, ((0, 0), (3, 0)))[:, :-3] * rng.uniform(0, 0.4)
    gain = np.maximum(power / (power + background + decay + 1e-20), rng.uniform(0.03, 0.3))
    return istft(spectrum * gain)[1][: len(signal)]


def _add_reverberation(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    length = int(rng.uniform(0.1, 0.6) * RATE)
    echo = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    response = echo / np.linalg.norm(echo) * 10 ** (-rng.uniform(0, 15) / 20)
    response[0] = 1
    return fftconvolve(signal, response)[: len(signal)]


def _generate_noise(length: int, rng: np.random.Generator, noises: Sequence[np.ndarray]) -> np.ndarray:
    if noises and rng.random() < 0.4:
        recorded = noises[int(rng.integers(len(noises)))]
        noise = recorded.take(np.arange(length) + rng.integers(len(recorded)), mode="wrap")
    else:
        frequencies_hz = np.geomspace(40, 4000, 10)
        noise = _apply_filter(
            rng.standard_normal(length), (frequencies_hz, np.log2(frequencies_hz / 600) * rng.uniform(-5, 1))
        )
    return noise / (noise.std() or 1)
