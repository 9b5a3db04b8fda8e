from dataclasses import replace
from datetime import timedelta

from moodline.mood.history import CallKind, Rating
from moodline.mood.pairing import pair_assessments
from tests.support.synthetic_cohort import START, build_call


def list_pairs(call_days, rating_days):
    calls = [build_call(day, kind=CallKind.ASSESSMENT) for day in call_days]
    ratings = [Rating(START.date() + timedelta(day), 0, 0) for day in rating_days]
    return {
        (pair.rating.day - START.date()).days: call_days[calls.index(pair.call)]
        for pair in pair_assessments(calls, ratings)
    }


def test_pairing_prefers_same_day_then_nearest_call_within_one_day():
    assert list_pairs([-0.7, 0.3], [0]) == {0: 0.3}
    assert list_pairs([-1, 0.4], [0]) == {0: 0.4}
    assert list_pairs([-2, 2], [0]) == {}


def test_call_is_paired_with_at_most_one_rating():
    assert list_pairs([1], [0, 1]) == {1: 1}
    assert list_pairs([1], [0, 2]) == {0: 1}


def test_pairing_skips_dropped_and_personal_calls():
    interview = build_call(0.1, kind=CallKind.ASSESSMENT)
    dropped_call = replace(build_call(0, kind=CallKind.ASSESSMENT), segments=())
    assert [
        pair.call
        for pair in pair_assessments([dropped_call, interview, build_call(0.05)], [Rating(START.date(), 0, 0)])
    ] == [interview]
