import numpy as np

from moodline.assessments.labels import LabelRule
from moodline.mood.measures import MEASURES
from moodline.mood.model import Examples, MoodModel
from tests.support.synthetic_cohort import build_cohort


def test_stored_model_gives_no_weight_to_a_measure_added_later():
    stored = {
        "measures": ["sadness", "activation"],
        "tasks": {"manic": {"mean": [-1.0, 2.0, 0.5], "covariance": np.eye(3).tolist()}},
    }

    model = MoodModel.from_dict(stored)

    weights = dict(zip([*MEASURES, "intercept"], model.posteriors["manic"].mean, strict=True))
    assert {name: weight for name, weight in weights.items() if weight} == {
        "sadness": -1,
        "activation": 2,
        "intercept": 0.5,
    }
    assert model.to_dict() == stored


def test_trained_model_survives_serialization():
    cohort = [Examples.from_participant(history, LabelRule.KHORRAM_2018) for history in build_cohort(3)]
    model = MoodModel.from_cohort(cohort)

    restored = MoodModel.from_dict(model.to_dict())

    assert model.posteriors
    for task, posterior in model.posteriors.items():
        np.testing.assert_array_equal(restored.posteriors[task].mean, posterior.mean)
        np.testing.assert_array_equal(restored.posteriors[task].covariance, posterior.covariance)
