from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest
from scipy.stats import chisquare

from moodline.emotion.ratings import compute_agreement, compute_target
from moodline.emotion.selection import Candidate, compute_weight, select_segments

ASSESSMENT_DATES = [date(2026, 3, 10), date(2026, 3, 17)]


def build_personal_candidate(day, index=0):
    return Candidate(date(2026, 3, day), f"call {day}", 40 * index, 40 * index + 5, False, 600)


def test_weight_depends_on_days_to_next_assessment():
    assert [compute_weight(date(2026, 3, 5) + timedelta(n), ASSESSMENT_DATES) for n in range(14)] == [
        1,
        1,
        1,
        2,
        3,
        4,
        1,
        1,
        1,
        1,
        2,
        3,
        4,
        1,
    ]


def test_selection_frequencies_match_weights():
    rng = np.random.default_rng(0)
    segments = [build_personal_candidate(day, n) for day in (6, 8, 9, 10, 11, 18) for n in range(2)]
    day_counts = Counter(select_segments(segments, ASSESSMENT_DATES, 1, rng)[0].day.day for _ in range(6000))
    assert (
        chisquare([day_counts[day] for day in (6, 8, 9, 10, 11, 18)], 500 * np.array([1, 2, 3, 4, 1, 1])).pvalue > 0.05
    )


def test_selection_respects_duration_limits_quotas_seed_and_prior_selection():
    def build_interview_candidate(call, start, length=4, call_s=900):
        return Candidate(ASSESSMENT_DATES[0], call, start, start + length, True, call_s)

    ineligible = [
        build_interview_candidate("b", 0, 2.99),
        build_interview_candidate("b", 10, 30.01),
        build_interview_candidate("long", 0, call_s=3601),
    ]
    segments = [
        *ineligible,
        build_interview_candidate("b", 50.1, 3),
        *(build_interview_candidate("a", 5 * n) for n in range(30)),
        *(build_personal_candidate(9, n) for n in range(20)),
    ]

    def draw_segments(seed, count=7, already_selected=(), order=1):
        return select_segments(
            segments[::order], ASSESSMENT_DATES, count, np.random.default_rng(seed), already_selected
        )

    assert Counter(segment.call for segment in set(draw_segments(1))) == {"a": 10, "b": 1, "call 9": 7}
    assert draw_segments(1) == draw_segments(1, order=-1) != draw_segments(2)
    assert draw_segments(2, already_selected=draw_segments(1)) == []
    assert len(set(draw_segments(2, 9, already_selected=draw_segments(1))) - set(draw_segments(1))) == 2


def test_target_is_mean_rating_rescaled_to_unit_range():
    assert compute_target([(1, 9), (2, 9), (6, 9)]).tolist() == [-0.5, 1]


def test_agreement_matches_krippendorff_example():
    clips = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert compute_agreement([[int(level) for level in clip] for clip in clips]) == pytest.approx(0.849, abs=0.001)
    assert compute_agreement([[5, 5]]) is compute_agreement([]) is None
