from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodline.assessments.labels import LabelRule
from moodline.emotion.segments import Spread
from moodline.mood.history import CallKind, ParticipantHistory, Rating
from moodline.mood.model import Examples, MoodModel
from moodline.mood.timeline import build_timeline
from tests.support.synthetic_cohort import START, build_call, build_cohort, build_participant

PERSONAL_CALL_OFFSETS = (5, 3, 1)
MODEL = MoodModel.from_cohort(
    [Examples.from_participant(history, LabelRule.KHORRAM_2018) for history in build_cohort(3)]
)


def list_episode_starts(history):
    return [
        (episode.direction, (episode.calls[-1].day - START.date()).days) for episode in build_timeline(history).episodes
    ]


def list_scores(history):
    """Return the score, alert direction and mood probabilities of each call, keyed by call ID."""
    timeline = build_timeline(history)
    examples = Examples.from_participant(history, LabelRule.KHORRAM_2018, timeline)
    alerts = {episode.calls[-1].id: episode.direction for episode in timeline.episodes}
    return {
        call.id: (
            timeline.scores[call.id],
            alerts.get(call.id),
            call.id in timeline.recent_deviations
            and MODEL.predict_probabilities(examples, call, timeline.recent_deviations[call.id]),
        )
        for call in history.calls
    }


@st.composite
def generate_histories(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    days = np.unique(rng.uniform(0, 45, draw(st.integers(5, 35))).round(3))
    shift = rng.choice([-3, 0, 0, 3], 5)
    calls = [
        build_call(d, shift[int(d // 10)], rng, CallKind(rng.choice(list(CallKind))), "ab"[int(rng.random() < 0.2)])
        for d in days
    ]
    rating_days = np.unique(rng.integers(0, 46, 12))
    return ParticipantHistory(
        "P",
        calls,
        [Rating(START.date() + timedelta(int(d)), *rng.choice([1, 1, 1, 8, 20], 2).tolist()) for d in rating_days],
    )


@given(generate_histories(), st.integers(0, 34))
def test_later_data_does_not_change_earlier_scores(full_history, last_index):
    calls = full_history.calls[: last_index + 1]
    earlier_scores = list_scores(
        ParticipantHistory("P", calls, [rating for rating in full_history.ratings if rating.day < calls[-1].day])
    )
    assert earlier_scores == {id: score for id, score in list_scores(full_history).items() if id in earlier_scores}


@given(generate_histories(), st.randoms())
def test_scores_are_independent_of_arrival_order(ordered_history, random):
    calls, ratings = (
        random.sample(list(items), len(items)) for items in (ordered_history.calls, ordered_history.ratings)
    )
    assert list_scores(ParticipantHistory("P", calls, ratings)) == list_scores(ordered_history)


def test_calls_in_repeated_dst_hour_are_ordered_correctly():
    zone = ZoneInfo("America/Detroit")
    times = [datetime(2026, 10, 30, tzinfo=zone), datetime(2026, 10, 31, tzinfo=zone)]
    times += [datetime(2026, 11, 1, 1, 50, tzinfo=zone), datetime(2026, 11, 1, 1, 10, fold=1, tzinfo=zone)]
    calls = [replace(build_call(n), started_at=started_at) for n, started_at in enumerate(times)]
    assert [build_timeline(ParticipantHistory("P", calls, [])).scores[call.id].baseline_calls for call in calls] == [
        0,
        0,
        0,
        3,
    ]


def test_score_is_signed_and_reports_baseline_and_changed_features():
    for rated, unscored_count, expected_baseline in [(True, 2, "euthymic"), (False, 3, "moving")]:
        scores = list(build_timeline(build_participant("----m-d", effect=3, seed=None, rated=rated)).scores.values())
        assert [score.reason for score in scores] == ["no_baseline"] * unscored_count + [None] * (7 - unscored_count)
        assert scores[4].score > 2 and scores[6].score < -2
        assert (scores[4].baseline, scores[4].moved[0]) == (expected_baseline, "sounds more energetic")
        assert "sounds sad more often" in scores[6].moved


def test_euthymic_z_scores_have_unit_standard_deviation():
    scores = [
        score
        for seed in range(6)
        for score in build_timeline(
            build_participant("-" * 20, seed=seed, personal=PERSONAL_CALL_OFFSETS)
        ).scores.values()
    ]
    assert 0.85 < np.std([score.activation_z for score in scores if not score.reason]) < 1.15


def test_symptomatic_rating_values_do_not_affect_scores():
    history = build_participant("----mm--dd", personal=PERSONAL_CALL_OFFSETS)
    swapped = [Rating(rating.day, rating.ymrs, rating.hamd) for rating in history.ratings]
    assert build_timeline(replace(history, ratings=swapped)).scores == build_timeline(history).scores
    assert list_episode_starts(build_participant("----mmmm", effect=0, seed=None, personal=PERSONAL_CALL_OFFSETS)) == []


@pytest.mark.parametrize("rated", [True, False])
def test_episode_opens_one_alert_regardless_of_duration(rated):
    history = build_participant(
        "----" + "m" * 20 + "---ddd", effect=3, seed=None, personal=PERSONAL_CALL_OFFSETS, rated=rated
    )
    (first, first_day), (second, second_day) = list_episode_starts(history)
    assert (first, second) == ("manic", "depressed")
    assert 21 < first_day <= 28 and 182 < second_day <= 189
    assert build_timeline(history).scores[history.calls[4 * 24 - 1].id].score > 2


def test_duplicate_call_is_scored_once():
    history = build_participant("------", personal=PERSONAL_CALL_OFFSETS)
    duplicates = [replace(call, id=f"{call.id} again") for call in history.calls]
    scores = build_timeline(replace(history, calls=[*history.calls, *duplicates])).scores
    assert {scores.pop(duplicate.id).reason for duplicate in duplicates} == {"duplicate"}
    assert scores == build_timeline(history).scores


def test_single_outlier_day_opens_no_episode():
    history = build_participant("-" * 8, seed=None, personal=PERSONAL_CALL_OFFSETS)
    assert (
        list_episode_starts(
            replace(history, calls=[*history.calls, *(build_call(40.1 + n / 100, shift=12) for n in range(12))])
        )
        == []
    )


def test_slow_drift_is_not_absorbed_into_baseline():
    calls = [build_call(day, shift=-max(0, day - 20) / 100) for day in range(400)]
    assert [direction for direction, _ in list_episode_starts(ParticipantHistory("P", calls, []))] == ["depressed"]


@pytest.mark.parametrize("rated", [True, False])
def test_device_change_resets_baseline_without_opening_episode(rated):
    def build_device_change_history(weeks, change_week):
        history = build_participant(
            weeks,
            effect=3,
            seed=None,
            personal=PERSONAL_CALL_OFFSETS,
            rated=rated,
            device=lambda week: "ab"[week >= change_week],
        )
        shifted_calls = [
            replace(
                call,
                profile=call.profile
                | {"activation": replace(call.profile["activation"], mean=call.profile["activation"].mean + 0.5)},
            )
            for call in history.calls
        ]
        return replace(history, calls=[*history.calls[: 4 * change_week], *shifted_calls[4 * change_week :]])

    euthymic_history = build_device_change_history("-" * 12, change_week=6)
    assert build_timeline(euthymic_history).scores[euthymic_history.calls[24].id].reason == "no_baseline"
    assert list_episode_starts(euthymic_history) == []
    assert [
        direction for direction, _ in list_episode_starts(build_device_change_history("----mmmmm------", change_week=6))
    ] == ["manic"]


def test_episode_after_long_gap_opens_second_alert():
    days = [(day, 0) for day in range(12)] + [(day, 4) for day in (*range(12, 18), *range(120, 126))]
    calls = [build_call(day, shift) for day, shift in days]
    episodes = build_timeline(ParticipantHistory("P", calls, [])).episodes
    assert [(episode.direction, episode.is_closed) for episode in episodes] == [("manic", True), ("manic", False)]


def test_call_with_depressive_score_opens_no_manic_alert():
    agitated_sad = {"activation": Spread(0.3, 0.2, 15), "valence": Spread(0, 0.2, 15), "sadness": Spread(1, 0.2, 15)}
    calls = [build_call(day) for day in range(12)] + [
        build_call(12, 4),
        replace(build_call(13, 4), profile=agitated_sad),
    ]
    timeline = build_timeline(ParticipantHistory("P", calls, []))
    assert timeline.scores[calls[-1].id].score < -1
    assert [episode.direction for episode in timeline.episodes] == []
    assert [
        episode.direction
        for episode in build_timeline(ParticipantHistory("P", [*calls[:-1], build_call(13, 4)], [])).episodes
    ] == ["manic"]
