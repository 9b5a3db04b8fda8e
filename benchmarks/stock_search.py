"""Run the nested SVM search with scikit-learn, as a reference for the optimized implementation."""

import math

import numpy as np
from sklearn.metrics import mutual_info_score, roc_auc_score
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.svm import SVC

from moodline.mood.published.search import ClassificationTask, Grid, Hyperparameters

BIN_EDGE_PERCENTILES = (20, 40, 60, 80)
# mutual_info_score takes integer counts, so the weighted counts are scaled up and rounded.
CONTINGENCY_SCALE = 1e6


def run_stock_search(task: ClassificationTask, grid: Grid) -> list[tuple[Hyperparameters, float]]:
    """Return for each participant the hyperparameters selected on the others, and the participant's AUC with them."""
    results = []
    for test_participant in np.unique(task.participants):
        is_test = task.participants == test_participant
        weighted_aucs = np.zeros(len(grid.choices))
        for validation_participant in np.unique(task.participants[~is_test]):
            is_validation = task.participants == validation_participant
            aucs = _compute_aucs(task, ~is_test & ~is_validation, is_validation, grid.choices)
            weighted_aucs += is_validation.sum() * np.array(aucs)
        best_choice = grid.choices[weighted_aucs.round(9).argmax()]
        (test_auc,) = _compute_aucs(task, ~is_test, is_test, [best_choice])
        results.append((best_choice, test_auc))
    return results


def _compute_aucs(
    task: ClassificationTask, is_train: np.ndarray, is_test: np.ndarray, choices: list[Hyperparameters]
) -> list[float]:
    """Fit an SVM on the training calls for each choice, and return its AUC on the test calls."""
    features = task.features
    train_labels = task.labels[is_train]
    if task.scale_globally:
        train_mean = features[is_train].mean(axis=0)
        train_sd = features[is_train].std(axis=0, ddof=1).clip(1e-12)
        features = (features - train_mean) / train_sd
    ranking = _rank_features(features[is_train], task.participants[is_train], train_labels)
    features = features[:, ranking]
    class_weight = {False: train_labels.sum() / (~train_labels).sum(), True: 1}
    aucs = []
    for feature_count, cost, gamma, rho in choices:
        selected_features = features[:, :feature_count]
        train_features = features[is_train, :feature_count]
        if gamma is None:
            kernel = linear_kernel(selected_features, train_features)
        else:
            kernel = rbf_kernel(selected_features, train_features, gamma / feature_count)
        if rho < math.inf and np.isin(task.device_models[is_test], task.device_models[is_train]).all():
            is_same_device_model = task.device_models[:, None] == task.device_models[is_train]
            kernel *= np.where(is_same_device_model, 1, rho / (1 + rho))
        svm = SVC(C=cost, kernel="precomputed", class_weight=class_weight)
        svm.fit(kernel[is_train], train_labels)
        decision_values = svm.decision_function(kernel[is_test])
        aucs.append(roc_auc_score(task.labels[is_test], decision_values))
    return aucs


def _rank_features(features: np.ndarray, participants: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the column indices by decreasing information gain, with each participant's classes weighted equally."""
    weights = np.empty(len(labels))
    for index, (participant, label) in enumerate(zip(participants, labels, strict=True)):
        participant_labels = labels[participants == participant]
        weights[index] = len(participant_labels) / np.count_nonzero(participant_labels == label)
    histogram_edges = (np.arange(len(BIN_EDGE_PERCENTILES) + 2), np.arange(3))
    information_gains = []
    for column in features.T:
        bin_indices = np.digitize(column, np.percentile(column, BIN_EDGE_PERCENTILES), right=True)
        weighted_counts, _, _ = np.histogram2d(bin_indices, labels, histogram_edges, weights=weights)
        contingency = (weighted_counts * CONTINGENCY_SCALE).round().astype(np.int64)
        information_gains.append(mutual_info_score(None, None, contingency=contingency))
    return np.argsort(-np.array(information_gains), kind="stable")
