"""Measures each 20 ms of a call's speech: whether it is speech, its syllables, and its conditions.

A small network, which `scripts/training/prosody_network.py` trains, gives all three. Its targets come from
speech before it was degraded, so reverberation does not lengthen speech, and noise does not shorten it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from moodline.audio import FRAME
from moodline.audio.prepare import PreparedCall
from moodline.audio.speech.spans import convert_mask_to_spans, convert_spans_to_mask, merge_close_spans
from moodline.features.whisper_mel import compute_whisper_mel
from moodline.runtime import create_inference_session

NETWORK_PATH = Path(__file__).with_name("prosody.onnx")
STEP_FRAMES = 2
STEP_S = 0.02
CONTEXT_FRAMES = 40  # The network's receptive field on each side.
MAX_CHUNK_FRAMES = 3000
REGION_MARGIN_FRAMES = 30
REGION_GAP_FRAMES = 100
MIN_SPEECH_STEPS = 3
CLOSURE_STEPS = 7  # A shorter silence is part of a consonant.
SYLLABLE_SCALE = 8


@dataclass(frozen=True)
class SpeechFrames:
    """A call's steps of speech, in time order. Every array has one row for each."""

    frames: np.ndarray
    """The index of the 10 ms frame at which the step starts."""
    syllables: np.ndarray
    """The fraction of a syllable in the step."""
    encoded_conditions: np.ndarray
    """(steps, conditions), which `moodline.features.conditions` decodes."""

    @property
    def spans(self) -> np.ndarray:
        """The (n, 2) start and end frames of each run of speech."""
        return merge_close_spans(np.column_stack([self.frames, self.frames + STEP_FRAMES]), 1)


def measure_speech_frames(call: PreparedCall) -> SpeechFrames | None:
    """Return the steps of speech in and around the call's detected speech, or None if there are none."""
    regions = merge_close_spans(call.speech, REGION_GAP_FRAMES) + np.array(
        [-REGION_MARGIN_FRAMES, REGION_MARGIN_FRAMES]
    )
    is_detected = convert_spans_to_mask(call.speech, len(call.samples) // FRAME + 1)
    parts = [
        part
        for start, end in regions.clip(0, len(call.samples) // FRAME)
        if end - start >= STEP_FRAMES * MIN_SPEECH_STEPS
        for part in _measure_region(call, start, end, is_detected)
    ]
    return SpeechFrames(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def _measure_region(
    call: PreparedCall, start: int, end: int, is_detected: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the fields of SpeechFrames for each run of speech that overlaps the detector's."""
    outputs = np.concatenate(
        [
            _run_network(call, chunk_start, min(chunk_start + MAX_CHUNK_FRAMES, end))
            for chunk_start in range(start, end, MAX_CHUNK_FRAMES)
        ]
    )
    for first_step, end_step in merge_close_spans(convert_mask_to_spans(outputs[:, 0] > 0), CLOSURE_STEPS):
        frames = start + STEP_FRAMES * np.arange(first_step, end_step)
        if len(frames) < MIN_SPEECH_STEPS or not is_detected[frames].any():
            continue
        step_outputs = outputs[first_step:end_step]
        syllables = np.logaddexp(0, step_outputs[:, 1]) / SYLLABLE_SCALE
        yield frames, syllables, step_outputs[:, 2:]


def _run_network(call: PreparedCall, start: int, end: int) -> np.ndarray:
    """Return the (steps, outputs) from frame start to frame end."""
    context_steps = min(CONTEXT_FRAMES, start) // STEP_FRAMES
    mel = compute_whisper_mel(call.get_samples(start - context_steps * STEP_FRAMES, end + CONTEXT_FRAMES))
    padded_mel = np.pad(mel, ((0, STEP_FRAMES), (0, 0)), "edge")
    outputs = _load_network().run(None, {"features": padded_mel[None]})[0][0]
    return outputs[context_steps : context_steps + (end - start) // STEP_FRAMES]


@cache
def _load_network() -> InferenceSession:
    return create_inference_session(NETWORK_PATH.read_bytes())
