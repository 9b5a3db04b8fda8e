"""Detects speech that plays at about half or twice its true speed, as when a file declares the wrong sample rate.

That moves the pitch and the formants by an octave together, which no change of mood or microphone does. A small
network reads short patches of the spectrogram, in the band that every such file still covers, so that slow or fast
talk does not mislead it. `scripts/train_speed_check.py` fits it.
"""

from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from moodline.audio import FRAME

WEIGHTS_PATH = Path(__file__).with_name("speed_check.npz")
WINDOW = np.hanning(448).astype(np.float32)
FFT_LENGTH = 512
FREQUENCY_BINS = slice(4, 120)  # 60 to 1,875 Hz
PATCH_OFFSETS = np.array([0, 3, 6]) * FRAME
MAX_CANDIDATES = 240
MIN_SPEECH_FRAMES = 150
MIN_PROBABILITY = 0.55


class Speed(IntEnum):
    """The playback speed relative to natural speech; also the network's output index."""

    NORMAL = 0
    SLOW = 1
    FAST = 2


def extract_patches(samples: np.ndarray, speech: np.ndarray) -> np.ndarray | None:
    """Return (patches, features) from the louder half of the speech, or None if there is too little of it.

    samples are at 8 kHz, and speech is (spans, 2) in 10 ms frames.
    """
    patch_length = PATCH_OFFSETS[-1] + len(WINDOW)
    frames = np.concatenate([np.arange(0), *(np.arange(start, end) for start, end in speech)])
    frames = frames[frames * FRAME + patch_length <= len(samples)]
    if len(frames) < MIN_SPEECH_FRAMES:
        return None
    starts = frames[np.linspace(0, len(frames) - 1, MAX_CANDIDATES).astype(int)] * FRAME
    windows = samples[starts[:, None, None] + PATCH_OFFSETS[:, None] + np.arange(len(WINDOW))].astype(np.float32)
    windows /= windows.std() or 1
    power = np.abs(rfft(windows * WINDOW, FFT_LENGTH)[..., FREQUENCY_BINS]) ** 2
    louder = power[np.argsort(power.sum(axis=(1, 2)))[MAX_CANDIDATES // 2 :]]
    log_power = np.log(louder + 1e-5 * louder.mean() + 1e-12)
    log_power -= uniform_filter1d(log_power.mean(axis=(0, 1)), 25)  # the channel's frequency response
    log_power -= log_power.mean(axis=(1, 2), keepdims=True)
    return log_power.reshape(len(louder), -1) / 2


@cache
def _load_layers() -> list[np.ndarray]:
    """Return each layer's weights, with its bias as the last row."""
    with np.load(WEIGHTS_PATH) as weights:
        return [layer.astype(np.float32) for layer in weights.values()]


def compute_speed_probabilities(patches: np.ndarray) -> np.ndarray:
    """Return the probability of each Speed, averaged over patches."""
    values = patches
    for index, layer in enumerate(_load_layers()):
        values = (np.maximum(values, 0) if index else values) @ layer[:-1] + layer[-1]
    return softmax(values, axis=1).mean(axis=0)


def detect_speed(samples: np.ndarray, speech: np.ndarray) -> Speed:
    """Return NORMAL unless there is enough speech to show, with MIN_PROBABILITY, that it is slow or fast."""
    patches = extract_patches(samples, speech)
    if patches is None:
        return Speed.NORMAL
    probabilities = compute_speed_probabilities(patches)
    return Speed(int(probabilities.argmax())) if probabilities.max() >= MIN_PROBABILITY else Speed.NORMAL
