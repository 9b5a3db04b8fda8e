"""Ranks features by information gain, with calls weighted to balance each participant's classes."""

import numpy as np
from scipy.special import entr

BINS = 5


def compute_balancing_weights(participants: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each call's weight: its participant's calls over their calls of the same class."""
    groups = 2 * participants + labels
    return np.bincount(participants)[participants] / np.bincount(groups)[groups]


def assign_equal_frequency_bins(features: np.ndarray) -> np.ndarray:
    """Return the quantile bin of each value within its column."""
    edges = np.percentile(features, np.linspace(0, 100, BINS + 1)[1:-1], axis=0)
    return (features > edges[:, None]).sum(axis=0)


def compute_information_gain(bins: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the gain in bits of each column of (calls, features) bin numbers."""
    by_class = np.stack([weights * ~labels, weights * labels]) / weights.sum()
    joint = np.stack([by_class @ (bins == value) for value in range(BINS)])
    nats = entr(joint.sum(axis=1)).sum(axis=0) + entr(by_class.sum(axis=1)).sum() - entr(joint).sum(axis=(0, 1))
    return nats / np.log(2)


def rank_features(features: np.ndarray, participants: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the feature indexes by descending gain. Ties keep the features' order."""
    gain = compute_information_gain(
        assign_equal_frequency_bins(features), labels, compute_balancing_weights(participants, labels)
    )
    return np.argsort(-gain.round(12), kind="stable")
