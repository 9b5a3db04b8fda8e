"""Empirical mode decomposition of a short envelope, with Tilsen's ends and stopping rule."""

import numba
import numpy as np

MAX_PASSES = 10
CONVERGENCE_THRESHOLD = 0.1


@numba.njit(cache=True)
def extract_first_two_modes(envelopes: np.ndarray) -> np.ndarray:
    """Return (2, windows, points) from (windows, points). A mode that does not exist is all zeros."""
    modes = np.zeros((2, *envelopes.shape))
    for window, envelope in enumerate(envelopes):
        modes[0, window] = _sift_mode(envelope)
        modes[1, window] = _sift_mode(envelope - modes[0, window])
    return modes


@numba.njit(cache=True)
def _sift_mode(x: np.ndarray) -> np.ndarray:
    peaks = _find_maxima(x)
    troughs = _find_maxima(-x)
    if not len(peaks) or not len(troughs):
        return np.zeros(len(x))
    for _ in range(MAX_PASSES):
        mean = (_fit_spline(x, peaks) + _fit_spline(x, troughs)) / 2
        has_converged = (mean * mean).sum() <= CONVERGENCE_THRESHOLD * (x * x).sum()
        x = x - mean
        peaks = _find_maxima(x)
        troughs = _find_maxima(-x)
        crossings = (x[1:] * x[:-1] < 0).sum()
        if not len(peaks) or not len(troughs) or (has_converged and abs(len(peaks) + len(troughs) - crossings) <= 1):
            break
    return x


@numba.njit(cache=True)
def _find_maxima(x: np.ndarray) -> np.ndarray:
    return np.flatnonzero((x[1:-1] > x[:-2]) & (x[1:-1] > x[2:])) + 1


@numba.njit(cache=True)
def _fit_spline(x: np.ndarray, extrema: np.ndarray) -> np.ndarray:
    """Return the not-a-knot cubic spline through `x[extrema]`, fixed at 0 one sample beyond each end."""
    count = len(extrema) + 2
    knots = np.empty(count, np.int64)
    values = np.zeros(count)
    knots[0] = -1
    knots[1:-1] = extrema
    knots[-1] = len(x)
    values[1:-1] = x[extrema]
    widths = np.diff(knots).astype(np.float64)
    curvature = _compute_curvature(widths, np.diff(values) / widths)
    curve = np.empty(len(x))
    for piece, width in enumerate(widths):
        for point in range(max(knots[piece], 0), knots[piece + 1]):
            right = (point - knots[piece]) / width
            left = 1 - right
            cubic_term = (left**3 - left) * curvature[piece] + (right**3 - right) * curvature[piece + 1]
            curve[point] = left * values[piece] + right * values[piece + 1] + cubic_term * width * width / 6
    return curve


@numba.njit(cache=True)
def _compute_curvature(widths: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return the spline's second derivative at each knot."""
    if len(widths) == 2:
        return np.full(3, 2 * (slopes[1] - slopes[0]) / widths.sum())
    below = widths[:-1].copy()
    above = widths[1:].copy()
    right = 6 * np.diff(slopes)
    diagonal = 2 * (below + above)
    # Not-a-knot extrapolates each end's curvature linearly from its two neighbours.
    first_ratio = widths[0] / widths[1]
    last_ratio = widths[-1] / widths[-2]
    diagonal[0] += widths[0] * (1 + first_ratio)
    above[0] -= widths[0] * first_ratio
    diagonal[-1] += widths[-1] * (1 + last_ratio)
    below[-1] -= widths[-1] * last_ratio
    for row in range(1, len(diagonal)):
        factor = below[row] / diagonal[row - 1]
        diagonal[row] -= factor * above[row - 1]
        right[row] -= factor * right[row - 1]
    curvature = np.zeros(len(widths) + 1)
    for row in range(len(diagonal) - 1, -1, -1):
        curvature[row + 1] = (right[row] - above[row] * curvature[row + 2]) / diagonal[row]
    curvature[0] = curvature[1] + first_ratio * (curvature[1] - curvature[2])
    curvature[-1] = curvature[-2] + last_ratio * (curvature[-2] - curvature[-3])
    return curvature
