from dataclasses import replace

import numpy as np
import pytest

from moodline.emotion.segments import Spread
from moodline.mood.descriptions import DESCRIPTIONS
from moodline.mood.measures import EMOTION, MEASURES
from tests.support.synthetic_cohort import build_call


def extract_measure(name, **profile):
    return EMOTION.extract_values(replace(build_call(0), profile=profile))[:, MEASURES.index(name)]


def test_activation_and_valence_are_the_first_measures():
    assert MEASURES[:2] == ("activation", "valence")


def test_emotion_measure_is_the_mean_sd_and_count_of_its_output():
    assert extract_measure("valence", valence=Spread(0.1, 0.5, 12)).tolist() == [0.1, 0.5, 12]


def test_range_measure_is_the_within_call_sd():
    values = extract_measure("activation_range", activation=Spread(0.1, 0.5, 12))
    assert values == pytest.approx([0.5, 0.5 / np.sqrt(2), 12])


def test_range_measure_is_nan_below_three_windows():
    assert np.isnan(extract_measure("activation_range", activation=Spread(0.1, 0.5, 2))).all()


def test_every_measure_has_a_description():
    assert set(DESCRIPTIONS) == set(MEASURES)
