"""Measures how the participant and the other talker take turns. Spans are (n, 2) arrays in 10 ms frames."""

import numpy as np

from moodline.audio.speech.spans import FRAMES_PER_S, merge_close_spans

MIN_OTHER_TURN_FRAMES = 60  # A shorter turn is a backchannel, which needs no reply.
MAX_OVERLAP_FRAMES = 50
MAX_LATENCY_FRAMES = 800
MIN_REPLIES = 3


def compute_speaking_share(speech: np.ndarray, other_speech: np.ndarray) -> float:
    """Return the participant's fraction of both talkers' speech."""
    own_frames = np.diff(speech).sum()
    return float(own_frames / (own_frames + np.diff(other_speech).sum()))


def compute_response_latency_s(speech: np.ndarray, other_speech: np.ndarray) -> float | None:
    """Return the median time from the end of the other's turn to the reply, or None with under MIN_REPLIES replies.

    A reply is the participant's first turn that starts after, or just before, the end of the other's. It does not
    count if the other talker speaks again first.
    """
    other_turns = merge_close_spans(other_speech)
    next_starts = np.r_[other_turns[1:, 0], np.inf]
    own_starts = np.r_[merge_close_spans(speech)[:, 0], np.inf]
    reply_starts = own_starts[np.searchsorted(own_starts, other_turns[:, 1] - MAX_OVERLAP_FRAMES)]
    latencies = reply_starts - other_turns[:, 1]
    is_reply = (
        (np.diff(other_turns)[:, 0] >= MIN_OTHER_TURN_FRAMES)
        & (reply_starts < next_starts)
        & (latencies <= MAX_LATENCY_FRAMES)
    )
    return float(np.median(latencies[is_reply])) / FRAMES_PER_S if is_reply.sum() >= MIN_REPLIES else None
