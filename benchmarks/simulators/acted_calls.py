"""Select acted clips according to mood, and splice them into a call on a simulated device."""

import csv
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

from benchmarks.simulators.cohort_files import SAMPLE_RATE
from benchmarks.simulators.mood_course import MoodState

type ClipsByEmotion = dict[str, list[Path]]

# The relative frequency of each acted emotion in euthymic speech. The order determines the random draws.
BASE_WEIGHTS = {"neutral": 6.0, "sadness": 1.0, "happiness": 1.0, "anger": 1.0, "fear": 0.5, "disgust": 0.5}
# A state multiplies an emotion's weight by 1 + gain * severity.
WEIGHT_GAINS: dict[MoodState, dict[str, int]] = {
    MoodState.EUTHYMIC: {},
    MoodState.DEPRESSED: {"sadness": 10},
    MoodState.MANIC: {"anger": 4, "happiness": 4},
    MoodState.MIXED: {"anger": 4, "sadness": 10},
}
# Log-normal variation of the weights between calls, so that the states overlap.
WEIGHT_LOG_SD = 0.6

POWER_WINDOW_SAMPLES = 200
SILENCE_POWER_RATIO = 0.01
TRIM_MARGIN_SAMPLES = 600
CLIPS_PER_TURN = 3
REPLY_GAP_RANGE_S = (1.5, 4)


class Device(StrEnum):
    """Enumerate the simulated devices: LOUD clips like the PRIORI study's Galaxy S3, QUIET models its Galaxy S5."""

    LOUD = "loud"
    QUIET = "quiet"


MEAN_SNR_DB = {Device.LOUD: 21, Device.QUIET: 25}
SNR_SD_DB = 2
CLIPPED_FRACTION_RANGE = (0.015, 0.04)
OVERDRIVE_FACTOR = 3
QUIET_MEDIAN_RMS = 0.066
QUIET_RMS_LOG_SD = 0.2


def read_clips_by_speaker(corpus_directory: Path) -> dict[str, ClipsByEmotion]:
    """Return the clips in the corpus's manifest.csv by speaker and emotion, in manifest order."""
    clips_by_speaker: dict[str, ClipsByEmotion] = {}
    with (corpus_directory / "manifest.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            clips_by_emotion = clips_by_speaker.setdefault(row["speaker"], {})
            clips_by_emotion.setdefault(row["emotion"], []).append(corpus_directory / row["file"])
    return clips_by_speaker


def select_clips(
    clips_by_emotion: ClipsByEmotion, state: MoodState, severity: float, clip_count: int, rng: np.random.Generator
) -> list[Path]:
    """Draw clip_count clips with replacement, from a distribution of emotions that depends on state and severity."""
    emotions = [emotion for emotion in BASE_WEIGHTS if emotion in clips_by_emotion]
    weights = np.empty(len(emotions))
    for index, emotion in enumerate(emotions):
        mood_factor = 1 + WEIGHT_GAINS[state].get(emotion, 0) * severity
        weights[index] = BASE_WEIGHTS[emotion] * mood_factor * rng.lognormal(0, WEIGHT_LOG_SD)
    selected_clips = []
    for emotion in rng.choice(emotions, clip_count, p=weights / weights.sum()):
        candidates = clips_by_emotion[emotion]
        selected_clips.append(candidates[rng.integers(len(candidates))])
    return selected_clips


def synthesize_call(clips: Sequence[Path], device: Device, is_overdriven: bool, rng: np.random.Generator) -> np.ndarray:
    """Splice clips into one side of a call, and apply the noise and gain of device.

    Args:
        clips: Mono audio files at SAMPLE_RATE.
        device: The device that records the call.
        is_overdriven: Whether to clip OVERDRIVE_FACTOR times as many samples as Device.LOUD does, on either device.
        rng: The source of the pauses, the noise and the gain.

    Returns:
        Samples in [-1, 1] at SAMPLE_RATE, of shape (sample_count,).

    Raises:
        ValueError: A clip has another sample rate.
    """
    samples = _add_device_noise(_splice_clips(clips, rng), device, rng)
    if device is Device.QUIET and not is_overdriven:
        target_rms = rng.lognormal(np.log(QUIET_MEDIAN_RMS), QUIET_RMS_LOG_SD)
        return np.clip(samples * target_rms / samples.std(), -1, 1)
    clipped_fraction = rng.uniform(*CLIPPED_FRACTION_RANGE)
    if is_overdriven:
        clipped_fraction *= OVERDRIVE_FACTOR
    clipping_level = np.quantile(np.abs(samples), 1 - clipped_fraction)
    return np.clip(samples / clipping_level, -1, 1)


def _splice_clips(clips: Sequence[Path], rng: np.random.Generator) -> np.ndarray:
    """Concatenate clips after 1 s of silence, with a gap for the other party after each turn."""
    chunks = [np.zeros(SAMPLE_RATE)]
    for clip_number, clip in enumerate(clips, start=1):
        chunks.append(_read_trimmed_clip(clip))
        if clip_number % CLIPS_PER_TURN == 0:
            gap_s = rng.uniform(*REPLY_GAP_RANGE_S)
            chunks.append(np.zeros(int(SAMPLE_RATE * gap_s)))
    return np.concatenate(chunks)


def _add_device_noise(samples: np.ndarray, device: Device, rng: np.random.Generator) -> np.ndarray:
    noise = lfilter([1], [1, -0.8], rng.standard_normal(len(samples)))
    snr_db = rng.normal(MEAN_SNR_DB[device], SNR_SD_DB)
    speech_rms = samples[samples != 0].std()
    scaled_noise = noise / noise.std() * speech_rms * 10 ** (-snr_db / 20)
    return samples + scaled_noise


@lru_cache(maxsize=256)
def _read_trimmed_clip(path: Path) -> np.ndarray:
    """Return a clip's samples without its leading and trailing silence."""
    samples, sample_rate = soundfile.read(path, dtype="float32")
    if sample_rate != SAMPLE_RATE:
        raise ValueError(f"{path} has a sample rate of {sample_rate} Hz; expected {SAMPLE_RATE} Hz.")
    window = np.ones(POWER_WINDOW_SAMPLES) / POWER_WINDOW_SAMPLES
    power = np.convolve(samples**2, window, "same")
    active_indices = np.flatnonzero(power > power.max() * SILENCE_POWER_RATIO)
    start = max(0, active_indices[0] - TRIM_MARGIN_SAMPLES)
    end = active_indices[-1] + TRIM_MARGIN_SAMPLES
    return samples[start:end]
