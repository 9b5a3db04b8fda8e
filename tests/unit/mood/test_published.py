import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.svm import SVC
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttest_ind

from benchmarks.stock_search import run_stock_search
from moodline.assessments.labels import Label, LabelRule
from moodline.mood.published.devices import build_device_table
from moodline.mood.published.emotion_and_mood import apply_holm_correction, compare_emotion_by_mood, run_tukey_kramer
from moodline.mood.published.search import Grid, run_nested_search
from moodline.mood.published.selection import compute_balancing_weights, compute_information_gain
from moodline.mood.published.svm import compute_decision_values
from moodline.mood.published.systems import SYSTEMS, build_task
from moodline.mood.report.data import compute_report_data
from moodline.mood.report.page import render_report
from tests.support.synthetic_cohort import build_cohort, build_participant

RNG = np.random.default_rng(0)
RULE = LabelRule.KHORRAM_2018


def test_information_gain_and_balancing_weights_match_worked_example():
    gain = compute_information_gain(
        np.array([[1], [2], [1], [2]]), np.array([0, 0, 1, 1], bool), np.array([0.5, 1, 1, 1])
    )
    assert gain == pytest.approx([0.9852 - 0.965], abs=1e-3)
    assert compute_balancing_weights(np.array([0, 0, 0, 1, 1]), np.array([1, 0, 0, 1, 0], bool)).tolist() == [
        3,
        1.5,
        1.5,
        2,
        2,
    ]


@pytest.mark.parametrize("column_count", [3, 30, 200])
def test_svm_decision_values_match_libsvm(column_count):
    x = RNG.normal(size=(130, column_count))
    costs = (0.01, 0.1, 1, 10, 100)
    is_symptomatic = x[:100, 0] + RNG.normal(size=100) > 0.5
    for kernel in (x @ x[:100].T, np.exp(-((x[:, None] - x[:100]) ** 2).mean(axis=2))):
        actual = compute_decision_values(
            kernel[:100], np.where(is_symptomatic, 1.0, -1.0), np.where(is_symptomatic, 1, 0.4), costs, kernel[100:]
        )
        for cost, values in zip(costs, actual, strict=True):
            svm = SVC(C=cost, kernel="precomputed", class_weight={False: 0.4, True: 1}, tol=1e-7).fit(
                kernel[:100], is_symptomatic
            )
            assert values == pytest.approx(svm.decision_function(kernel[100:]), abs=0.01)


@pytest.mark.parametrize("system", ["a", "f"])
def test_nested_search_matches_scikit_learn(system):
    participants = [
        *build_cohort(4, effect=0.8),
        build_participant("---mm---mm-", seed=9, device=lambda _: "unheard of"),
    ]
    task, _ = build_task(participants, SYSTEMS[system], Label.MANIC, RULE)
    grid = Grid((5, 20), (0.1, 1), (None, 1), (0, 1, math.inf) if system == "f" else (math.inf,))
    actual = run_nested_search(task, grid)
    expected = run_stock_search(task, grid)
    assert [choice for choice, _ in actual] == [choice for choice, _ in expected]
    assert [auc for _, auc in actual] == pytest.approx([auc for _, auc in expected])


def test_grid_has_120_choices_with_simplest_first():
    assert Grid(rhos=(0, math.inf)).choices[0] == (5, 0.01, None, math.inf)
    assert len(Grid().choices) == 120


def test_build_task_includes_only_eligible_participants():
    participants = [
        build_participant(weeks, seed=seed) for seed, weeks in enumerate(["--mmdd", "--mmd", "-----m", "-mmddd"])
    ]
    task, included = build_task(participants, SYSTEMS["a"], Label.MANIC, RULE)
    assert (list(included), task.labels.tolist()) == (["P0"], [False, False, True, True])


def test_holm_and_tukey_kramer_match_reference_libraries():
    p_values = RNG.random(9) ** 3
    assert apply_holm_correction(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    groups = [RNG.normal(mean, 1, size) for mean, size in [(0, 12), (0.5, 30), (1.4, 9), (2, 20)]]
    assert run_tukey_kramer(groups) == [tuple(p) for p in np.argwhere(np.triu(stats.tukey_hsd(*groups).pvalue < 0.01))]


def test_emotion_is_normalised_by_euthymic_segments_and_tested_by_welch():
    history = build_participant("----mmm-ddd")
    weeks = np.array(list("----mmm-ddd"))
    values = np.array([[segment.activation for segment in call.segments] for call in history.calls])
    values = (values - values[weeks == "-"].mean()) / values[weeks == "-"].std(ddof=1)
    for unit, observed in [("segment", values), ("call", values.mean(axis=1, keepdims=True))]:
        result = compare_emotion_by_mood([history, build_participant("-mm", seed=1)], unit)
        tests = result["activation"]["people"]["P0"]
        manic = observed[weeks == "m"].ravel()
        depressed = observed[weeks == "d"].ravel()
        assert result["no_baseline"] == ["P1"]
        assert tests["manic"] == pytest.approx(
            {"value": manic.mean(), "p": ttest_ind(manic, depressed, usevar="unequal")[1]}
        )
        ymrs = np.repeat([rating.ymrs for rating in history.ratings], observed.shape[1])
        assert tests["r with ymrs"]["value"] == pytest.approx(np.corrcoef(observed.ravel(), ymrs)[0, 1])


def test_device_table_counts_participants_and_calls():
    row = build_device_table(build_cohort(3), RULE)["a"]
    assert (row["participants"], row["assessments"], row["snr_db"]) == (2, 48, pytest.approx(20, abs=0.1))


@pytest.mark.parametrize(
    "participants",
    [[], [replace(participant, code=f"<b>{participant.code}") for participant in build_cohort(5)]],
    ids=["empty", "full"],
)
def test_report_renders_and_escapes_html(participants):
    page = render_report(compute_report_data(participants, RULE, ["a"])[1], "<script>", "model")
    assert "<b>P" not in page and "<script>" not in page
    assert ("Manic: fit for use" in page) == bool(participants)
    assert page.count("data:image/png") == 3
