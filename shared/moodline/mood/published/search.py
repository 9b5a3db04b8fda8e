"""Nested leave-one-participant-out search over the paper's SVMs.

The inner fit that leaves out participants i and j serves both of their searches, so each pair is fitted once.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from moodline.batch import map_in_order
from moodline.mood.published.selection import rank_features
from moodline.mood.published.svm import compute_decision_values
from moodline.mood.validation.auc import compute_auc
from moodline.progress import Progress, ignore_progress
from moodline.runtime import limit_to_one_thread

MIN_PARTICIPANTS = 3


class Hyperparameters(NamedTuple):
    """One combination of hyperparameters."""

    features: int
    cost: float
    gamma: float | None
    """Times one over the number of features. None is the linear kernel."""
    rho: float
    """0 keeps device models apart; infinity pools them."""


@dataclass(frozen=True)
class Grid:
    """The values of each hyperparameter."""

    features: tuple[int, ...] = (5, 10, 20, 50, 100, 217)
    costs: tuple[float, ...] = (0.01, 0.1, 1, 10, 100)
    gammas: tuple[float | None, ...] = (None, 0.1, 1, 10)
    rhos: tuple[float, ...] = (math.inf,)

    @cached_property
    def choices(self) -> list[Hyperparameters]:
        """All combinations, in tie-breaking order: linear, fewer features, lower cost and gamma, higher rho."""
        combinations = map(Hyperparameters._make, product(self.features, self.costs, self.gammas, self.rhos))
        return sorted(
            combinations,
            key=lambda choice: (choice.gamma is not None, choice.features, choice.cost, choice.gamma or 0, -choice.rho),
        )


MULTI_TASK = (0, 0.1, 1, 10, math.inf)


@dataclass(frozen=True)
class ClassificationTask:
    """A classification task with a row for each call. Participants and device models are numbered from 0."""

    features: np.ndarray
    labels: np.ndarray
    participants: np.ndarray
    device_models: np.ndarray
    scale_globally: bool


def standardize_features(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return values as z-scores of the columns of reference. A constant column becomes 0."""
    sd = reference.std(axis=0, ddof=1)
    return (values - reference.mean(axis=0)) / np.where(np.ptp(reference, axis=0) > 0, sd, np.inf)


def run_nested_search(
    task: ClassificationTask, grid: Grid, jobs: int = 1, progress: Progress = ignore_progress, title: str = "Searching"
) -> list[tuple[Hyperparameters, float]]:
    """Return, for each participant, the choice that is best on the others and their own AUC with it."""
    count = task.participants.max() + 1
    calls = np.bincount(task.participants)
    pairs = list(combinations(range(count), 2))
    inner_aucs = np.zeros((count, len(grid.choices)))
    for done, (pair, aucs) in enumerate(
        zip(pairs, map_in_order(partial(_compute_aucs, task, grid), pairs, jobs), strict=True), 1
    ):
        inner_aucs[pair[0]] += calls[pair[1]] * aucs[1]
        inner_aucs[pair[1]] += calls[pair[0]] * aucs[0]
        progress(title, done, len(pairs))
    results = []
    for participant in range(count):
        best = grid.choices[inner_aucs[participant].round(9).argmax()]
        best_grid = Grid((best.features,), (best.cost,), (best.gamma,), (best.rho,))
        results.append((best, float(_compute_aucs(task, best_grid, (participant,))[0][0])))
    return results


def _compute_aucs(task: ClassificationTask, grid: Grid, left_out: tuple[int, ...]) -> list[np.ndarray]:
    """Return, for each participant in left_out, their AUC under each choice."""
    test = np.isin(task.participants, left_out)
    with limit_to_one_thread():
        scores = _compute_scores(task, grid, test)
    table = np.array([scores[choice] for choice in grid.choices])
    return [
        compute_auc(table[:, task.participants[test] == participant], task.labels[task.participants == participant])
        for participant in left_out
    ]


def _compute_scores(task: ClassificationTask, grid: Grid, test: np.ndarray) -> dict[Hyperparameters, np.ndarray]:
    # training calls first
    order = np.argsort(test, kind="stable")
    count = int((~test).sum())
    features = task.features[order]
    device_models = task.device_models[order]
    labels = task.labels[~test]
    if task.scale_globally:
        features = standardize_features(features, features[:count])
    features = features[:, rank_features(features[:count], task.participants[~test], labels)]
    signs = np.where(labels, 1.0, -1.0)
    weights = np.where(labels, 1, labels.sum() / (~labels).sum())
    is_same_model = device_models[:, None] == device_models[:count]
    is_unknown_model = ~is_same_model[count:].any(axis=1)
    scores: dict[Hyperparameters, np.ndarray] = {}
    for feature_count in grid.features:
        products = features[:, :feature_count] @ features[:count, :feature_count].T
        norms = (features[:, :feature_count] ** 2).sum(axis=1)
        distances = norms[:, None] + norms[:count] - 2 * products
        for gamma in grid.gammas:
            kernel = products if gamma is None else np.exp(-gamma / feature_count * distances)
            pooled = compute_decision_values(kernel[:count], signs, weights, grid.costs, kernel[count:])
            for rho in grid.rhos:
                values = pooled
                if rho < math.inf and not is_same_model[:count].all():
                    coupled = np.where(is_same_model, kernel, kernel * (rho / (1 + rho)))
                    coupled_values = compute_decision_values(
                        coupled[:count], signs, weights, grid.costs, coupled[count:]
                    )
                    values = np.where(is_unknown_model, pooled, coupled_values)
                scores |= {
                    Hyperparameters(feature_count, cost, gamma, rho): row
                    for cost, row in zip(grid.costs, values, strict=True)
                }
    return scores
