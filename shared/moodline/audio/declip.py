"""Reconstructs clipped samples. Only they change, and none moves closer to zero.

All three methods choose the samples that minimise the energy left after a filter. For RBAR and CBAR (Harvilla & Stern
2015, 2014) the filter is the second difference. LPC fits the filter to each frame of speech, so that it continues the
formants instead of drawing the smoothest curve.

In the numerical functions, `y` is the recorded signal and `x` its estimate.
"""

from collections.abc import Iterable, Iterator

import numba
import numpy as np

from moodline.audio.clipping import Clipping
from moodline.audio.options import Declipper

RBAR_WEIGHT = 0.1
LPC_ORDER = 16
LPC_ROUNDS = 3
SECOND_DIFFERENCE = np.array([6.0, -4.0, 1.0])  # the band of D'D
HOP_S = {Declipper.RBAR: 0.005, Declipper.CBAR: 0.005, Declipper.LPC: 0.016}


def compute_rbar_gain(clipped_share: float) -> float:
    """Return the factor by which RBAR expects a clipped sample to exceed the clip level."""
    if clipped_share <= 0.9:
        return float(np.exp(2.481 * clipped_share))
    return 271.7493 * clipped_share**59.9519 + 8.8361


def declip_samples(
    blocks: Iterable[np.ndarray], rate: int, clipping: Clipping, method: Declipper, clipped_share: float
) -> Iterator[np.ndarray]:
    """Declip a stream of float32 blocks. The result does not depend on where the blocks end."""
    if method is Declipper.NONE:
        yield from blocks
        return
    hop = 2 * round(HOP_S[method] * rate / 2)
    order = LPC_ORDER if method is Declipper.LPC else 0
    weight = RBAR_WEIGHT if method is Declipper.RBAR else 0.0

    def declip_block(padded: np.ndarray) -> np.ndarray:
        centred = padded - np.float64(clipping.centre)
        correction = _compute_correction(
            centred, clipping.classify_samples(padded), hop, order, weight, compute_rbar_gain(clipped_share)
        )
        return (padded + correction)[hop // 2 : -hop // 2]

    margin = np.full(hop // 2, clipping.centre, np.float32)
    pending = margin
    for block in blocks:
        pending = np.concatenate([pending, block])
        ready_count = (len(pending) - hop) // hop * hop
        if ready_count > 0:
            yield declip_block(pending[: ready_count + hop])
            pending = pending[ready_count:]
    remaining_count = len(pending) - len(margin)
    yield declip_block(np.pad(pending, (0, -remaining_count % hop + hop // 2), constant_values=clipping.centre))[
        :remaining_count
    ]


@numba.njit(cache=True, fastmath=True)
def _compute_correction(
    y: np.ndarray, sides: np.ndarray, hop: int, order: int, weight: float, gain: float
) -> np.ndarray:
    """Return the correction to add to y. Each frame of two hops is solved, and its middle half is kept."""
    correction = np.zeros(len(y), np.float32)
    window = np.sqrt(np.hanning(2 * hop))
    bandwidth = order or 2
    for start in range(0, len(y) - hop, hop):
        side = sides[start : start + 2 * hop]
        if not side[hop // 2 : -hop // 2].any():
            continue
        unknown = np.flatnonzero(side[bandwidth:-bandwidth]) + bandwidth
        if len(unknown) > 1.6 * hop:  # Too few unclipped samples remain to extrapolate from.
            continue
        frame = y[start : start + 2 * hop]
        if weight:
            x = frame.copy()
            x[unknown] *= gain
            _minimize_quadratic(x, unknown, SECOND_DIFFERENCE, weight)
        else:
            x = _solve_least_curvature(frame, side, unknown)
        if order and len(unknown) < hop:
            x = _solve_linear_prediction(frame, x, side, unknown, window, order)
        for i in unknown:
            if hop // 2 <= i < hop + hop // 2 and side[i] * (x[i] - frame[i]) > 0:
                correction[start + i] = x[i] - frame[i]
    if order:
        _skip_long_runs(correction, sides, hop // 4)
    return correction


@numba.njit(cache=True)
def _skip_long_runs(correction: np.ndarray, sides: np.ndarray, max_length: int) -> None:
    """Zero the correction of runs over max_length, which are breaths or knocks that a curve would overshoot."""
    start = 0
    for end in range(1, len(sides) + 1):
        if end == len(sides) or sides[end] != sides[start]:
            if sides[start] and end - start > max_length:
                correction[start:end] = 0
            start = end


@numba.njit(cache=True, fastmath=True)
def _compute_dot_product(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@numba.njit(cache=True, fastmath=True)
def compute_prediction_filter(lags: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the prediction-error filter and residual energy for lags, by Levinson-Durbin."""
    taps = np.zeros(len(lags))
    previous_taps = np.zeros(len(lags))
    taps[0] = 1.0
    error = lags[0]
    for m in range(1, len(lags)):
        if error <= 0:
            break
        reflection = 0.0
        for j in range(m):
            reflection -= taps[j] * lags[m - j] / error
            previous_taps[j] = taps[j]
        for j in range(1, m + 1):
            taps[j] += reflection * previous_taps[m - j]
        error *= 1 - reflection * reflection
    return taps, error


@numba.njit(cache=True, fastmath=True)
def _compute_autocorrelation(x: np.ndarray, order: int) -> np.ndarray:
    lags = np.empty(order + 1)
    for lag in range(order + 1):
        lags[lag] = _compute_dot_product(x[lag:], x[: len(x) - lag])
    return lags


@numba.njit(cache=True, fastmath=True)
def _build_prediction_band(windowed: np.ndarray, order: int) -> np.ndarray:
    lags = _compute_autocorrelation(windowed, order)
    lags[0] *= 1 + 1e-5  # a floor of white noise keeps the filter stable on pure tones
    return _compute_autocorrelation(compute_prediction_filter(lags)[0], order)


@numba.njit(cache=True, fastmath=True)
def _compute_gradient(x: np.ndarray, i: int, band: np.ndarray) -> float:
    total = band[0] * x[i]
    for lag in range(1, len(band)):
        total += band[lag] * (x[i - lag] + x[i + lag])
    return total


@numba.njit(cache=True, fastmath=True)
def _minimize_quadratic(x: np.ndarray, free: np.ndarray, band: np.ndarray, weight: float) -> None:
    """Move `x[free]` to minimise x'Ax + weight * |move|^2, A being Toeplitz with this band. Banded Cholesky."""
    count = len(free)
    bandwidth = len(band) - 1
    lower = np.empty((count, bandwidth + 1))  # row i holds columns i - reach to i
    step = np.empty(count)
    first_columns = np.empty(count, np.int64)
    first = 0
    for i in range(count):
        while free[i] - free[first] > bandwidth:
            first += 1
        first_columns[i] = first
        residual = -_compute_gradient(x, free[i], band)
        for j in range(first, i + 1):
            value = band[free[i] - free[j]]
            for k in range(first, j):
                value -= lower[i, k - i + bandwidth] * lower[j, k - j + bandwidth]
            if j < i:
                lower[i, j - i + bandwidth] = value / lower[j, bandwidth]
                residual -= lower[i, j - i + bandwidth] * step[j]
            else:
                lower[i, bandwidth] = np.sqrt(max(value + weight, 1e-12))
        step[i] = residual / lower[i, bandwidth]
    for i in range(count - 1, -1, -1):
        step[i] /= lower[i, bandwidth]
        x[free[i]] += step[i]
        for j in range(first_columns[i], i):
            step[j] -= lower[i, j - i + bandwidth] * step[i]


@numba.njit(cache=True, fastmath=True)
def _project_onto_bounds(x: np.ndarray, y: np.ndarray, side: np.ndarray, unknown: np.ndarray) -> None:
    for i in unknown:
        if side[i] * (x[i] - y[i]) < 0:
            x[i] = y[i]


@numba.njit(cache=True, fastmath=True)
def _find_free_samples(
    x: np.ndarray, y: np.ndarray, side: np.ndarray, unknown: np.ndarray, band: np.ndarray
) -> np.ndarray:
    """Return which unknown samples are beyond their recorded value, or have a gradient that moves them beyond it."""
    free = np.empty(len(unknown), np.bool_)
    for n, i in enumerate(unknown):
        free[n] = side[i] * (x[i] - y[i]) > 0 or (x[i] == y[i] and side[i] * _compute_gradient(x, i, band) < 0)
    return free


@numba.njit(cache=True, fastmath=True)
def _solve_least_curvature(y: np.ndarray, side: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Return CBAR's estimate: least curvature with no sample within its clip level, by an active set."""
    x = y.copy()
    free = np.ones(len(unknown), np.bool_)
    for _ in range(12):
        _minimize_quadratic(x, unknown[free], SECOND_DIFFERENCE, 0.0)
        was_free = free
        free = _find_free_samples(x, y, side, unknown, SECOND_DIFFERENCE)
        _project_onto_bounds(x, y, side, unknown)
        if (free == was_free).all():
            break
    return x


@numba.njit(cache=True, fastmath=True)
def _solve_linear_prediction(
    y: np.ndarray, cbar_estimate: np.ndarray, side: np.ndarray, unknown: np.ndarray, window: np.ndarray, order: int
) -> np.ndarray:
    """Return the LPC estimate, fitting the filter and the samples alternately from CBAR's."""
    x = cbar_estimate.copy()
    for iteration in range(LPC_ROUNDS):
        band = _build_prediction_band(x * window, order)
        _minimize_quadratic(
            x, unknown[_find_free_samples(x, y, side, unknown, band)] if iteration else unknown, band, 0.0
        )
        _project_onto_bounds(x, y, side, unknown)
    # The more of a frame is clipped, the more its filter fits the flat tops and underestimates them.
    cbar_weight = 2 * len(unknown) / len(y)
    for i in unknown:
        if side[i] * (cbar_estimate[i] - x[i]) > 0:
            x[i] += cbar_weight * (cbar_estimate[i] - x[i])
    return x
