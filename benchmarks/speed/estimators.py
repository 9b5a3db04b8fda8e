"""Time the statistics that Moodline implements itself against their library equivalents, and compare the results."""

from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.output import print_table
from benchmarks.speed.timing import measure_seconds
from moodline.mood.published.emotion_and_mood import ALPHA, run_tukey_kramer
from moodline.mood.validation.auc import compute_auc

CALL_COUNT = 40
PERMUTATION_COUNT = 1000
GROUP_COUNT = 12


def compare_auc(rng: np.random.Generator) -> tuple[str, float, float, bool]:
    """Return the label, both durations and the agreement for the AUCs of a permutation test."""
    scores = rng.normal(size=CALL_COUNT)
    labels = rng.permuted(np.tile(np.arange(CALL_COUNT) < CALL_COUNT / 4, (PERMUTATION_COUNT, 1)), axis=1)

    def compute_library_aucs() -> list[float]:
        return [roc_auc_score(permutation, scores) for permutation in labels]

    return (
        f"AUC of {PERMUTATION_COUNT:,} permutations",
        measure_seconds(compute_auc, scores, labels),
        measure_seconds(compute_library_aucs),
        np.allclose(compute_auc(scores, labels), compute_library_aucs()),
    )


def compare_tukey_kramer(rng: np.random.Generator) -> tuple[str, float, float, bool]:
    """Return the label, both durations and the agreement for the pairs of groups that differ."""
    groups = [rng.normal(index / 10, size=CALL_COUNT + index) for index in range(GROUP_COUNT)]

    def find_library_pairs() -> list[tuple[int, int]]:
        is_different = np.triu(stats.tukey_hsd(*groups).pvalue < ALPHA)
        return [(int(row), int(column)) for row, column in np.argwhere(is_different)]

    return (
        f"Tukey-Kramer test of {GROUP_COUNT} groups",
        measure_seconds(run_tukey_kramer, groups),
        measure_seconds(find_library_pairs),
        run_tukey_kramer(groups) == find_library_pairs(),
    )


def run_benchmark(data_directory: Path) -> None:
    """Print the table. It needs no data."""
    rng = np.random.default_rng(0)
    rows = [
        [label, 1000 * moodline_s, 1000 * library_s, library_s / moodline_s, "yes" if is_equal else "NO"]
        for label, moodline_s, library_s, is_equal in (compare_auc(rng), compare_tukey_kramer(rng))
    ]
    print_table(["Statistic", "Moodline, ms", "Library, ms", "Ratio", "Same result"], rows)
