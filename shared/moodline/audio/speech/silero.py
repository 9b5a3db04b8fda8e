"""Silero VAD at 8 kHz, as the batched graph that `scripts/convert_silero.py` writes."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnxruntime import InferenceSession

from moodline.audio.level import split_chunks
from moodline.runtime import create_inference_session

NETWORK_PATH = Path(__file__).with_name("silero.onnx")
STEP = 256
CONTEXT = 32


def compute_speech_probability(samples: np.ndarray, gain: float) -> np.ndarray:
    """Return the speech probability of each 32 ms of `samples * gain`."""
    hidden_state = cell_state = np.zeros((1, 1, 128), np.float32)
    context = np.zeros(CONTEXT, np.float32)
    parts = [np.zeros(0, np.float32)]
    for chunk in split_chunks(samples, STEP * 512):
        padded = np.concatenate([context, np.pad(chunk * np.float32(gain), (0, -len(chunk) % STEP))]).clip(-1, 1)
        context = padded[-CONTEXT:]
        steps = np.pad(sliding_window_view(padded, CONTEXT + STEP)[::STEP], ((0, 0), (0, CONTEXT)), "reflect")
        frames = np.ascontiguousarray(sliding_window_view(steps, 128, axis=1)[:, ::64])
        probability, hidden_state, cell_state = _load_network().run(
            None, {"frames": frames, "h": hidden_state, "c": cell_state}
        )
        parts.append(probability[:, 0])
    return np.concatenate(parts)


@cache
def _load_network() -> InferenceSession:
    return create_inference_session(NETWORK_PATH.read_bytes())
