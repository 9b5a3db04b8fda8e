import emd
import numpy as np
import pytest
from scipy import stats

from benchmarks.stock_rhythm import compute_stock_envelope, compute_stock_measures
from moodline.features.modes import extract_first_two_modes
from moodline.features.rhythm import RHYTHM_NAMES, compute_envelopes, compute_window_rhythm
from moodline.features.statistics import STATISTICS, compute_series_statistics
from tests.support.audio_fixtures import generate_speech

TIME = np.arange(16_000) / 8000
WINDOWS = np.lib.stride_tricks.sliding_window_view(generate_speech(8), 16_000)[::8000]


def test_window_rhythm_matches_worked_example():
    tone = np.sin(2 * np.pi * 1000 * TIME) * (1 + 0.4 * np.sin(2 * np.pi * 6 * TIME) + 0.4 * np.sin(4 * np.pi * TIME))
    assert compute_window_rhythm(tone[None])[0] == pytest.approx([1.03, 3.99, 1.01, 5.99, 0.19, 1.99, 0.07], abs=0.006)


def test_envelopes_and_rhythm_match_scipy_reference():
    assert compute_envelopes(WINDOWS) == pytest.approx(
        np.array([compute_stock_envelope(window) for window in WINDOWS]), abs=1e-5
    )
    assert compute_window_rhythm(WINDOWS) == pytest.approx(
        np.array([compute_stock_measures(window) for window in WINDOWS]), rel=1e-3
    )


def test_modes_match_emd_package_away_from_boundaries():
    """The emd package mirrors the endpoints, which Tilsen's method fixes, and has a different stopping criterion."""
    envelopes = compute_envelopes(WINDOWS)
    reference_modes = [emd.sift.sift(envelope, max_imfs=2)[20:-20, 0] for envelope in envelopes]
    correlations = [
        np.corrcoef(a[20:-20], b)[0, 1]
        for a, b in zip(extract_first_two_modes(envelopes)[0], reference_modes, strict=True)
    ]
    assert np.median(correlations) > 0.97


def test_constant_windows_are_dropped():
    assert compute_window_rhythm(np.stack([0 * TIME, WINDOWS[1], 0 * TIME + 1])).shape == (1, 7)


def test_series_statistics_match_scipy():
    series = np.random.default_rng(0).gamma(2, size=40) + np.linspace(0, 2, 40)
    time = np.linspace(0, 1, 40)
    fit = stats.linregress(time, series)
    residual = series - fit.intercept - fit.slope * time
    p = dict(zip((1, 10, 25, 50, 75, 90, 99), np.percentile(series, (1, 10, 25, 50, 75, 90, 99)), strict=True))
    expected = [
        *(series.mean(), stats.tstd(series), stats.skew(series), stats.kurtosis(series)),
        *(series.min(), series.max(), np.ptp(series), *p.values()),
        *(p[50] - p[25], p[75] - p[50], stats.iqr(series), p[90] - p[10], p[99] - p[1]),
        *(np.mean(series > series.min() + a * np.ptp(series)) for a in (0.1, 0.25, 0.5, 0.75, 0.9)),
        *(fit.rvalue**2, np.abs(residual).mean(), np.mean(residual**2), fit.slope, fit.intercept),
        *(time[series.argmin()], time[series.argmax()]),
    ]
    assert compute_series_statistics(series[:, None])[:, 0] == pytest.approx(expected)
    assert len(set(RHYTHM_NAMES)) == 217


def test_constant_series_statistics_are_finite():
    values = dict(zip(STATISTICS, compute_series_statistics(np.full((7, 1), 0.1))[:, 0], strict=True))
    assert [values[name] for name in ("sd", "skewness", "kurtosis", "fit_r2")] == [0] * 4
    assert np.isfinite(list(values.values())).all()
