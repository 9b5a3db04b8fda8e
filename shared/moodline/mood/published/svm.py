"""A soft-margin SVM on a precomputed kernel, for an ascending series of costs.

Each cost is warm-started from the previous solution, which scikit-learn cannot do. Sequential minimal optimisation then
needs few steps, except for a high cost on a kernel of low rank, where an interior-point method takes over.
"""

import numba
import numpy as np
from scipy.linalg import cho_factor, cho_solve

TOLERANCE = 1e-6
STEPS_PER_CALL = 12


def compute_decision_values(
    kernel: np.ndarray, signs: np.ndarray, weights: np.ndarray, costs: tuple[float, ...], test_kernel: np.ndarray
) -> np.ndarray:
    """Return (costs, test calls). signs are 1 or -1, and test_kernel is (test calls, training calls)."""
    values = np.empty((len(costs), len(test_kernel)))
    dual = np.zeros(len(signs))
    for index, cost in enumerate(costs):
        low = np.minimum(signs * weights * cost, 0)
        high = np.maximum(signs * weights * cost, 0)
        if index and (np.abs(dual) >= weights * costs[index - 1]).mean() > 0.3:
            dual = (dual * (cost / costs[index - 1])).clip(low, high)
        slack = signs - kernel @ dual
        if not _optimise_pairs(kernel, dual, slack, low, high, STEPS_PER_CALL * len(signs)):
            dual = _solve_interior_point(kernel, signs, low, high)
            slack = signs - kernel @ dual
            _optimise_pairs(kernel, dual, slack, low, high, STEPS_PER_CALL * len(signs))
        values[index] = test_kernel @ dual + _compute_offset(dual, slack, low, high)
    return values


@numba.njit(cache=True, fastmath=True)
def _optimise_pairs(
    kernel: np.ndarray, dual: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray, steps: int
) -> bool:
    """Run SMO in place, with the working set selection of Fan, Chen & Lin 2005. Return whether it converged."""
    diagonal = np.diag(kernel).copy()
    gains = np.empty(len(dual))
    for _ in range(steps):
        up = 0
        top = -1e300
        bottom = 1e300
        for n in range(len(dual)):
            if slack[n] > top and dual[n] < high[n]:
                up = n
                top = slack[n]
        row = kernel[up]
        for n in range(len(dual)):
            gap = max(top - slack[n], 0.0) * (dual[n] > low[n])
            gains[n] = gap * gap / max(diagonal[up] + diagonal[n] - 2 * row[n], 1e-12)
        for n in range(len(dual)):
            if slack[n] < bottom and dual[n] > low[n]:
                bottom = slack[n]
        if top - bottom < TOLERANCE:
            return True
        down = gains.argmax()
        step = (top - slack[down]) / max(diagonal[up] + diagonal[down] - 2 * row[down], 1e-12)
        max_step_up = high[up] - dual[up]
        max_step_down = dual[down] - low[down]
        step = min(step, max_step_up, max_step_down)
        dual[up] = high[up] if step == max_step_up else dual[up] + step
        dual[down] = low[down] if step == max_step_down else dual[down] - step
        down_row = kernel[down]
        for n in range(len(dual)):
            slack[n] -= step * (row[n] - down_row[n])
    return False


def _solve_interior_point(kernel: np.ndarray, signs: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Solve the dual problem by Mehrotra's predictor-corrector method."""
    count = len(signs)
    width = high - low
    distances = np.stack([width / 2, width / 2])  # to the lower and to the upper bound
    side = np.array([[1.0], [-1.0]])
    offset = 0.0
    multipliers = np.full((2, count), 1 + np.abs(kernel @ (low + distances[0]) - signs).mean())
    for _ in range(60):
        dual = low + distances[0]
        gap = (distances * multipliers).mean()
        if gap < 1e-10 * width.mean():
            break
        system = kernel.copy()
        system.flat[:: count + 1] += (multipliers / distances).sum(axis=0) + 1e-10
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        unit_solution = cho_solve(factor, np.ones(count), check_finite=False)
        slack = signs - kernel @ dual - offset
        target_gaps = np.zeros((2, count))
        for _ in ("predictor", "corrector"):
            direction = cho_solve(factor, slack + (side * target_gaps / distances).sum(axis=0), check_finite=False)
            shift = (direction.sum() + dual.sum()) / unit_solution.sum()
            distance_steps = side * (direction - shift * unit_solution)
            multiplier_steps = (target_gaps - multipliers * distance_steps) / distances - multipliers
            step_length = 1 / max(
                1, (-distance_steps / distances).max() / 0.995, (-multiplier_steps / multipliers).max() / 0.995
            )
            predicted_gap = (
                (distances + step_length * distance_steps) * (multipliers + step_length * multiplier_steps)
            ).mean()
            target_gaps = gap * (predicted_gap / gap) ** 3 - distance_steps * multiplier_steps
        distances = distances + step_length * distance_steps
        multipliers = multipliers + step_length * multiplier_steps
        offset = offset + step_length * shift
    return np.where(distances[0] < 1e-9 * width, low, np.where(distances[1] < 1e-9 * width, high, low + distances[0]))


def _compute_offset(dual: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    return float(slack[dual < high].max(initial=-np.inf) + slack[dual > low].min(initial=np.inf)) / 2
