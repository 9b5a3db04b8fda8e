import numpy as np
import pytest
from scipy import stats

from moodline.emotion.metrics import compare_systems, compute_ccc, compute_pcc, compute_rmse

RNG = np.random.default_rng(0)
A = RNG.normal(size=30)
B = 0.5 * A + 0.3 + RNG.normal(0, 0.3, 30)


def test_pcc_rmse_and_ccc_match_definitions():
    assert compute_pcc(A, B) == pytest.approx(stats.pearsonr(A, B).statistic)
    assert compute_rmse(A, A + 2) == pytest.approx(2)
    assert compute_ccc(A, B) == pytest.approx(1 - np.mean((A - B) ** 2) / np.mean(np.subtract.outer(A, B) ** 2))
    assert (compute_ccc(A, A), compute_pcc(A, 0 * A)) == (pytest.approx(1), 0)


def test_compare_systems_matches_variance_corrected_paired_t_test():
    t = stats.ttest_rel(A, B).statistic
    comparison = compare_systems(A, B, fold_count=6)
    assert comparison.calibrated_p == pytest.approx(2 * stats.t.sf(abs(t) * np.sqrt(7 / 30), 6))
    assert comparison.corrected_p == pytest.approx(2 * stats.t.sf(abs(t) / np.sqrt(1 + 30 / 4), 29))
    assert compare_systems(A, A, fold_count=6).calibrated_p == 1
