import json
from datetime import date, timedelta

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

from moodline.assessments.labels import Label, LabelRule
from moodline.mood.history import Rating
from moodline.mood.logistic import GaussianPosterior
from moodline.mood.model import Examples, MoodModel
from moodline.mood.validation.alerts import Tally, tally_alerts
from moodline.mood.validation.auc import compute_auc
from moodline.mood.validation.evaluation import validate_model
from moodline.mood.validation.permutation import compute_permutation_p_value, shuffle_episodes
from tests.support.synthetic_cohort import TOTALS, build_cohort, build_participant

RNG = np.random.default_rng(0)


def test_auc_matches_scikit_learn_with_ties():
    scores = RNG.integers(0, 4, 50)
    is_symptomatic = RNG.random(50) < 0.3
    assert compute_auc(scores, is_symptomatic) == pytest.approx(roc_auc_score(is_symptomatic, scores))


def test_flat_prior_posterior_matches_statsmodels():
    x = RNG.normal(size=(200, 3))
    is_symptomatic = x[:, 0] + RNG.logistic(size=200) > 1
    expected = sm.Logit(is_symptomatic, sm.add_constant(x, prepend=False)).fit(disp=False)
    actual = GaussianPosterior(np.zeros(4), np.eye(4) * 1e8).compute_posterior(x, is_symptomatic)
    assert actual.mean == pytest.approx(expected.params, abs=1e-5)
    assert actual.covariance == pytest.approx(expected.cov_params(), abs=1e-5)


def test_permutation_test_preserves_episodes_and_controls_false_positives():
    is_symptomatic = np.array([state != "-" for state in "-----mmmm------mmmm-----"])
    permutations = shuffle_episodes(is_symptomatic, RNG, 200)
    assert (permutations.sum(axis=1) == 8).all()
    assert ((permutations != np.roll(permutations, 1, axis=1)).sum(axis=1) <= 4).all()
    random_walks = RNG.normal(size=(60, 6, 24)).cumsum(axis=2)
    assert np.mean([compute_permutation_p_value(scores, [is_symptomatic] * 6) < 0.1 for scores in random_walks]) < 0.2


def test_validation_passes_true_effect_with_calibrated_probabilities():
    model, results = validate_model(build_cohort(12))
    for result in results.values():
        assert (result["fit_for_use"], result["participants"]) == (True, 12)
        assert result["auc"] > 0.9 > result["controls"]["last rating"]["auc"] > 0.6
        assert result["brier"] < result["brier_of_base_rate"] / 2
        assert (
            np.average(
                [abs(bucket["given"] - bucket["happened"]) for bucket in result["calibration"]],
                weights=[bucket["calls"] for bucket in result["calibration"]],
            )
            < 0.07
        )
    examples = Examples.from_participant(build_participant("-----mm", seed=99, effect=3), LabelRule.KHORRAM_2018)
    restored = MoodModel.from_dict(json.loads(json.dumps(model.to_dict())))
    manic, depressed = restored.predict_probabilities(examples, examples.pairs[-1].call, examples.x[-1]).values()
    assert depressed.high < 0.2 < manic.low < manic.value < manic.high
    assert manic.moved


def test_validation_fails_cohort_without_effect():
    results = [
        result for seed in range(4) for result in validate_model(build_cohort(10, 100 * seed, effect=0))[1].values()
    ]
    assert not any(result["fit_for_use"] for result in results)
    assert 0.42 < np.mean([result["auc"] for result in results]) < 0.58


def test_validation_fails_effect_confounded_by_call_length():
    result = validate_model(build_cohort(10, effect=1.5, length=lambda state: 30 if state == "d" else 60))[1][
        "depressed"
    ]
    assert result["chance_p"] < 0.01
    assert (result["fit_for_use"], result["reasons"]) == (False, ["It adds nothing to the call length control."])


def test_model_adapts_to_participant_ratings():
    model = MoodModel.from_cohort(
        [Examples.from_participant(participant, LabelRule.KHORRAM_2018) for participant in build_cohort(6, effect=0)]
    )
    examples = Examples.from_participant(build_participant("---mm" * 12, effect=3, seed=50), LabelRule.KHORRAM_2018)
    early, late = (model.adapt_to_participant(examples, Label.MANIC, examples.pairs[n].rating.day) for n in (0, -1))
    assert (early.mean == model.posteriors[Label.MANIC].mean).all()
    assert late.mean[0] > early.mean[0] + 0.1


@pytest.mark.parametrize("participants", [[], [build_participant("-")], build_cohort(4)], ids=range(3))
def test_validation_reports_insufficient_data(participants):
    result = validate_model(participants)[1]["manic"]
    assert not result["fit_for_use"]
    assert "It takes 5 people" in result["reasons"][0]


def test_repeated_wrong_direction_and_euthymic_alerts_count_as_false():
    start_date = date(2026, 1, 7)
    ratings = [Rating(start_date + timedelta(weeks=n), *TOTALS[state]) for n, state in enumerate("--mmm--ddd-mm")]
    alerts = [(3, "manic"), (21, "manic"), (25, "manic"), (44, "manic"), (57, "depressed"), (200, "manic")]
    tally = tally_alerts(
        [(start_date + timedelta(day), Label(direction)) for day, direction in alerts], ratings, LabelRule.KHORRAM_2018
    )
    assert tally == Tally(episodes=3, caught=2, caught_early=1, false_alerts=3, unrated_alerts=1, well_weeks=5)
