"""Time spans, as (n, 2) arrays of start and end in 10 ms frames."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

FRAMES_PER_S = 100
BRIDGE_FRAMES = 70
MAX_SEGMENT_FRAMES = 3000
MIN_PIECE_FRAMES = 300


def convert_mask_to_spans(mask: np.ndarray) -> np.ndarray:
    """Return the runs of True in mask."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def convert_spans_to_mask(spans: np.ndarray, frame_count: int) -> np.ndarray:
    """Return a boolean array of frame_count frames that is True within spans."""
    mask = np.zeros(frame_count, bool)
    for start, end in spans:
        mask[start:end] = True
    return mask


def merge_close_spans(spans: np.ndarray, min_gap: int = BRIDGE_FRAMES) -> np.ndarray:
    """Return spans, with those that are less than min_gap frames apart merged."""
    if not len(spans):
        return spans
    is_separate = spans[1:, 0] - spans[:-1, 1] >= min_gap
    return np.column_stack([spans[np.r_[True, is_separate], 0], spans[np.r_[is_separate, True], 1]])


def split_long_segments(segments: np.ndarray, speech: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Split segments over 30 s in the middle of their longest pause, or else at their quietest frame."""
    split_scores = -uniform_filter1d(power, 15).astype(np.float64)
    split_scores -= split_scores.max(initial=0)
    for (_, start), (end, _) in pairwise(speech):
        split_scores[(start + end) // 2] = end - start
    pieces = []
    for start, end in segments:
        while end - start > MAX_SEGMENT_FRAMES:
            earliest_split = start + MIN_PIECE_FRAMES
            split_frame = (
                earliest_split
                + split_scores[earliest_split : min(start + MAX_SEGMENT_FRAMES, end - MIN_PIECE_FRAMES)].argmax()
            )
            pieces.append((start, split_frame))
            start = split_frame
        pieces.append((start, end))
    return np.array(pieces, int).reshape(-1, 2)
