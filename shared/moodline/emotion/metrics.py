"""Metrics of agreement between predictions and targets, and significance tests between systems."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.metrics import root_mean_squared_error

from moodline.emotion import DIMENSIONS

METRICS = ("pcc", "ccc", "rmse")


def compute_pcc(predicted: np.ndarray, targets: np.ndarray) -> float:
    """Return Pearson's correlation, or 0 if either array is constant."""
    return float(stats.pearsonr(predicted, targets).statistic) if np.ptp(predicted) and np.ptp(targets) else 0.0


def compute_ccc(predicted: np.ndarray, targets: np.ndarray) -> float:
    """Return Lin's concordance correlation, or 0 if both arrays are the same constant."""
    covariance = np.mean((predicted - predicted.mean()) * (targets - targets.mean()))
    scale = predicted.var() + targets.var() + (predicted.mean() - targets.mean()) ** 2
    return float(2 * covariance / scale) if scale > 0 else 0.0


def compute_rmse(predicted: np.ndarray, targets: np.ndarray) -> float:
    """Return the root mean squared error."""
    return float(root_mean_squared_error(targets, predicted))


def compute_scores(predicted: np.ndarray, targets: np.ndarray) -> dict[str, dict[str, float]]:
    """Return each metric of each dimension, from two (clips, 2) arrays."""
    return {
        dimension: {
            name: compute_metric(predicted[:, index], targets[:, index])
            for name, compute_metric in zip(METRICS, (compute_pcc, compute_ccc, compute_rmse), strict=True)
        }
        for index, dimension in enumerate(DIMENSIONS)
    }


@dataclass(frozen=True)
class Comparison:
    """Two-sided p-values of paired differences over repeated cross-validation."""

    difference: float
    calibrated_p: float
    """Bouckaert 2003, as the papers' lab uses it: as many degrees of freedom as folds."""
    corrected_p: float
    """Bouckaert & Frank 2004: the variance is widened for the overlap of training sets."""


def compare_systems(scores: np.ndarray, baseline_scores: np.ndarray, fold_count: int) -> Comparison:
    """Compare two systems' scores on the same rounds of a repeated cross-validation with fold_count folds."""
    differences = np.ravel(scores) - np.ravel(baseline_scores)
    mean = differences.mean()
    variance = differences.var(ddof=1)
    count = len(differences)

    def compute_p_value(variance_share: float, degrees_of_freedom: int) -> float:
        if variance == 0:
            return float(mean == 0)
        return float(2 * stats.t.sf(abs(mean) / np.sqrt(variance * variance_share), degrees_of_freedom))

    return Comparison(
        float(mean),
        compute_p_value(1 / (fold_count + 1), fold_count),
        compute_p_value(1 / count + 1 / (fold_count - 2), count - 1),
    )
