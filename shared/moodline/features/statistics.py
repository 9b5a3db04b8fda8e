"""The 31 statistics that summarise a series over a call (Gideon et al. 2016)."""

import numpy as np

PERCENTILES = (1, 10, 25, 50, 75, 90, 99)
SPREADS = ((50, 25), (75, 50), (75, 25), (90, 10), (99, 1))
LEVELS = (10, 25, 50, 75, 90)
STATISTICS = (
    *("mean", "sd", "skewness", "kurtosis", "min", "max", "range"),
    *(f"p{rank}" for rank in PERCENTILES),
    *(f"p{high}_minus_p{low}" for high, low in SPREADS),
    *(f"above_{level}" for level in LEVELS),
    *("fit_r2", "fit_mae", "fit_mse", "fit_slope", "fit_intercept", "min_position", "max_position"),
)


def compute_series_statistics(series: np.ndarray) -> np.ndarray:
    """Return (31, measures) from (windows, measures) in time order."""
    mean = series.mean(axis=0)
    low = series.min(axis=0)
    high = series.max(axis=0)
    is_varying = high > low
    centred = (series - mean) * is_varying
    variance = np.where(is_varying, (centred**2).mean(axis=0), 1)
    percentile = dict(zip(PERCENTILES, np.percentile(series, PERCENTILES, axis=0), strict=True))
    time = np.linspace(-0.5, 0.5, len(series))
    slope = time @ centred / (time @ time)
    residual = centred - np.outer(time, slope)
    squared_error = (residual**2).mean(axis=0)
    return np.array(
        [
            mean,
            centred.std(axis=0, ddof=1),
            (centred**3).mean(axis=0) / variance**1.5,
            ((centred**4).mean(axis=0) / variance**2 - 3) * is_varying,
            low,
            high,
            high - low,
            *percentile.values(),
            *(percentile[upper] - percentile[lower] for upper, lower in SPREADS),
            *((series > low + level / 100 * (high - low)).mean(axis=0) for level in LEVELS),
            (1 - squared_error / variance) * is_varying,
            np.abs(residual).mean(axis=0),
            squared_error,
            slope,
            mean - slope / 2,
            series.argmin(axis=0) / (len(series) - 1),
            series.argmax(axis=0) / (len(series) - 1),
        ]
    )
