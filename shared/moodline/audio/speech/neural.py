"""Detects speech with Silero's network, keeping weak syllables near confident speech and dropping isolated noises."""

import numpy as np

from moodline.audio import FRAME
from moodline.audio.condition import Channel
from moodline.audio.level import CHUNK_SIZE, split_chunks
from moodline.audio.speech.silero import STEP, compute_speech_probability
from moodline.audio.speech.spans import convert_mask_to_spans, convert_spans_to_mask, merge_close_spans

LEVEL_RMS = 0.05
LAG_FRAMES = (1.5, 4.5)  # the network reports the end of speech a little late, and its start later still
CLOSURE_FRAMES = 10  # a shorter silence is part of a consonant
NEAR_FRAMES = 300
MIN_CONFIDENT_FRAMES = 15
WINDOW_STEPS = 320
WARM_UP_STEPS = 48


def apply_neural_threshold(channel: Channel, threshold: float) -> np.ndarray:
    """Return the frames of each span that reaches threshold and stays above 0.6 times it."""
    times, step_probabilities = _compute_step_probabilities(channel)
    frame_count = len(channel.power)
    probability = np.maximum(
        *(np.interp(np.arange(frame_count) + 0.5 + lag, times, step_probabilities) for lag in LAG_FRAMES)
    )
    spans = merge_close_spans(
        _filter_spans(convert_mask_to_spans(probability > 0.6 * threshold), probability > threshold, 1), CLOSURE_FRAMES
    )
    confident_spans = _filter_spans(
        merge_close_spans(spans, NEAR_FRAMES), probability > 1 - (1 - threshold) / 5, MIN_CONFIDENT_FRAMES
    )
    return convert_spans_to_mask(spans, frame_count) & convert_spans_to_mask(confident_spans, frame_count)


def _compute_step_probabilities(channel: Channel) -> tuple[np.ndarray, np.ndarray]:
    """Return the time in frames and the speech probability of each of the network's steps.

    The network's result depends on all that it has heard, and on where its steps fall. So it restarts for each window,
    and the windows are aligned to the loudest sample instead of to the start of the file.
    """
    window_length = WINDOW_STEPS * STEP
    first_start = _find_loudest_sample(channel) % window_length - window_length
    gain = LEVEL_RMS / channel.level
    probabilities = []
    for start in range(first_start, len(channel.samples), window_length):
        # Steps before the file are skipped, except for the warm-up, which hears silence.
        skipped_steps = max(0, -start // STEP)
        warm_up_start = start + (skipped_steps - WARM_UP_STEPS) * STEP
        samples = channel.samples[max(0, warm_up_start) : start + window_length]
        padded = np.pad(samples, (max(0, -warm_up_start), 0))
        probabilities.append(compute_speech_probability(padded, gain)[WARM_UP_STEPS:])
    step_probabilities = np.concatenate(probabilities)
    first_step_start = -(-first_start % STEP)
    return (first_step_start + (np.arange(len(step_probabilities)) + 0.5) * STEP) / FRAME, step_probabilities


def _find_loudest_sample(channel: Channel) -> int:
    peaks = [(np.abs(chunk).max(), np.abs(chunk).argmax()) for chunk in split_chunks(channel.samples)]
    chunk_index = int(np.argmax([peak for peak, _ in peaks]))
    return chunk_index * CHUNK_SIZE + int(peaks[chunk_index][1])


def _filter_spans(spans: np.ndarray, mask: np.ndarray, min_frames: int) -> np.ndarray:
    cumulative_counts = np.r_[0, np.cumsum(mask)]
    return spans[cumulative_counts[spans[:, 1]] - cumulative_counts[spans[:, 0]] >= min_frames]
