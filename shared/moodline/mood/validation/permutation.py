"""A permutation test of the mean AUC that shuffles whole episodes."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from moodline.mood.validation.auc import compute_auc

PERMUTATION_COUNT = 1999


def shuffle_episodes(labels: np.ndarray, rng: np.random.Generator, count: int = PERMUTATION_COUNT) -> np.ndarray:
    """Return (count, calls) shuffled labels. Runs stay intact, since mood and scores are autocorrelated."""
    blocks = [(state, len(list(run))) for state, run in groupby(labels.tolist())]
    states = np.array([state for state, _ in blocks])
    lengths = np.array([length for _, length in blocks])
    order = rng.permuted(np.tile(range(len(blocks)), (count, 1)), axis=1).ravel()
    rows = np.repeat(states[order], lengths[order]).reshape(count, -1)
    rotated_indexes = (np.arange(len(labels)) + rng.integers(len(labels), size=(count, 1))) % len(labels)
    return np.take_along_axis(rows, rotated_indexes, axis=1)


def compute_permutation_p_value(scores: Sequence[np.ndarray], labels: Sequence[np.ndarray], seed: int = 0) -> float:
    """Return the one-sided p-value of the participants' mean AUC."""
    rng = np.random.default_rng(seed)
    participants = list(zip(scores, labels, strict=True))
    observed = np.mean(
        [compute_auc(participant_scores, participant_labels) for participant_scores, participant_labels in participants]
    )
    null_aucs = np.mean(
        [
            compute_auc(participant_scores, shuffle_episodes(participant_labels, rng))
            for participant_scores, participant_labels in participants
        ],
        axis=0,
    )
    return float((1 + (null_aucs >= observed - 1e-12).sum()) / (1 + PERMUTATION_COUNT))
