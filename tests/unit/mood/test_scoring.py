from dataclasses import replace

import numpy as np
import pytest

from moodline.features.prosody_values import Conditions, Prosody
from moodline.mood.episodes import CUSUM_SLACK, CUSUM_THRESHOLD
from moodline.mood.history import ParticipantHistory, Rating
from moodline.mood.timeline import build_timeline
from tests.support.synthetic_cohort import build_call

QUIET_ROOM = Conditions(40, 0.02, 80, 3900, 0.05, 1.0)
CAR = replace(QUIET_ROOM, snr_db=10)
USUAL = Prosody(4.3, 0.5, 0.2, 0.15, 170, 7)
SLOW = Prosody(3.6, 0.8, 0.3, 0.22, 165, 6)
FAST = Prosody(4.9, 0.35, 0.15, 0.11, 186, 8.4)
BASELINE_DAYS = 12


def build_history(day_count=6, emotion_shift=0, **changes):
    """Return 12 usual days with a euthymic rating, then day_count days with changes."""
    usual_calls = [
        replace(build_call(day, emotion_shift * (day >= BASELINE_DAYS)), prosody=USUAL, conditions=QUIET_ROOM)
        for day in range(BASELINE_DAYS + day_count)
    ]
    changed_calls = [replace(call, **changes) for call in usual_calls[BASELINE_DAYS:]]
    rating = Rating(usual_calls[BASELINE_DAYS - 2].day, 2, 1)
    return ParticipantHistory("P", usual_calls[:BASELINE_DAYS] + changed_calls, [rating])


def get_first_changed_score(history):
    return build_timeline(history).scores[history.calls[BASELINE_DAYS].id]


def list_directions(history):
    return [episode.direction for episode in build_timeline(history).episodes]


@pytest.mark.parametrize("device", ["one", "new"])
@pytest.mark.parametrize(("prosody", "expected"), [(USUAL, []), (SLOW, ["depressed"]), (FAST, ["manic"])])
def test_prosody_alone_opens_an_episode_on_the_same_or_a_new_device(prosody, expected, device):
    assert list_directions(build_history(prosody=prosody, device=device)) == expected


def test_new_device_is_scored_at_once_and_its_emotion_offset_opens_no_episode():
    history = build_history(12, emotion_shift=6, device="new")
    score = get_first_changed_score(history)
    assert (score.score, score.activation_z, score.baseline) == (pytest.approx(0), None, "euthymic")
    assert history.calls[BASELINE_DAYS].id not in build_timeline(history).recent_deviations
    assert list_directions(history) == []


def test_emotion_counts_for_less_in_conditions_unlike_the_baseline():
    usual_history, car_history = (build_history(emotion_shift=-3, conditions=place) for place in (QUIET_ROOM, CAR))
    assert list_directions(usual_history) == ["depressed"]
    assert list_directions(car_history) == []
    assert get_first_changed_score(car_history).score_error > get_first_changed_score(usual_history).score_error


def test_emotion_alone_opens_an_episode_although_prosody_is_usual():
    history = build_history(4, emotion_shift=-1.4)
    assert 4 * (-get_first_changed_score(history).score - CUSUM_SLACK) < CUSUM_THRESHOLD
    assert list_directions(history) == ["depressed"]


def test_prosody_opens_an_episode_in_conditions_unlike_the_baseline():
    assert list_directions(build_history(prosody=SLOW, conditions=CAR)) == ["depressed"]


def test_score_and_episode_are_explained_in_clinical_units():
    history = build_history(prosody=SLOW)
    score = get_first_changed_score(history)
    (episode,) = build_timeline(history).episodes
    for changes in (score.moved, episode.changes):
        assert changes[0] == "is slower (3.6 syllables a second, usually 4.3)"
        assert "has longer pauses (0.80 s, usually 0.50)" in changes
    assert score.usual["articulation_rate"]["mean"] == pytest.approx(4.3)


@pytest.mark.parametrize("factor", [0.5, 8000 / 11025, 11025 / 8000, 2])
def test_call_at_a_wrong_sample_rate_is_no_evidence(factor):
    prosody = replace(USUAL, articulation_rate=4.3 * factor, f0_median_hz=170 * factor)
    history = build_history(prosody=prosody, conditions=replace(QUIET_ROOM, spectral_scale=factor))
    assert get_first_changed_score(history).reason == "poor_conditions"
    assert list_directions(history) == []


def test_wrong_first_calls_do_not_cause_all_later_calls_to_be_rejected():
    history = build_history()
    wrong_values = {"prosody": replace(USUAL, f0_median_hz=235), "conditions": replace(QUIET_ROOM, spectral_scale=1.38)}
    calls = [*(replace(call, **wrong_values) for call in history.calls[:2]), *history.calls[2:]]
    assert build_timeline(replace(history, calls=calls)).scores[calls[-1].id].score == pytest.approx(0, abs=0.5)


def test_calls_of_a_known_episode_do_not_make_recovery_look_like_the_opposite_episode():
    manic_calls = [replace(build_call(day, shift=4), prosody=FAST) for day in range(12)]
    recovered_calls = [replace(build_call(day), prosody=USUAL) for day in range(12, 24)]
    marked_calls = [replace(call, is_in_known_episode=True) for call in manic_calls]
    assert list_directions(ParticipantHistory("P", manic_calls + recovered_calls, [])) == ["depressed"]
    assert list_directions(ParticipantHistory("P", marked_calls + recovered_calls, [])) == []


def test_shouting_an_octave_higher_is_evidence():
    assert list_directions(build_history(prosody=replace(FAST, f0_median_hz=340))) == ["manic"]


def test_unmeasurable_call_has_no_score_and_joins_no_baseline():
    history = build_history(1, emotion_shift=9, prosody=Prosody(), conditions=replace(CAR, snr_db=1))
    later_call = replace(build_call(BASELINE_DAYS + 1), prosody=USUAL, conditions=QUIET_ROOM)
    scores = build_timeline(replace(history, calls=[*history.calls, later_call], ratings=[])).scores
    assert scores[history.calls[-1].id].reason == "poor_conditions"
    assert scores[later_call.id].baseline_calls == BASELINE_DAYS
    assert np.isclose(scores[later_call.id].score, 0)
