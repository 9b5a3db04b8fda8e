import pytest

from moodline.assessments.labels import LabelRule, compute_mood_label
from moodline.assessments.scales import HAMD, YMRS, ScaleError


@pytest.mark.parametrize(
    ("hamd", "ymrs", "expected_labels"),
    [
        (6, 6, ["excluded", "euthymic"]),
        (10, 0, ["excluded", "depressed"]),
        (12, 8, ["excluded", "depressed"]),
        (12, 12, ["mixed", "excluded"]),
        (8, 3, ["excluded", "excluded"]),
        (5, 5, ["euthymic", "euthymic"]),
        (5, 11, ["manic", "manic"]),
        (11, 5, ["depressed", "depressed"]),
        (None, 0, [None, None]),
    ],
)
def test_mood_label_under_each_label_rule(hamd, ymrs, expected_labels):
    assert [compute_mood_label(hamd, ymrs, rule) for rule in LabelRule] == expected_labels


def test_scale_totals_sum_scored_items_and_reject_invalid_input():
    assert (HAMD.max_total, YMRS.max_total) == (52, 60)
    assert HAMD.compute_total([0] * 15 + [3, 1]) == 1
    assert HAMD.compute_total([1] * 17 + [2, None, 2, 2]) == 17
    assert YMRS.compute_total([0, 0, 0, 0, 7, 5, 0, 3, 1, 0, 0]) == 16
    with pytest.raises(ScaleError, match=r"item 4 \(early insomnia\) is 3"):
        HAMD.compute_total([0, 0, 0, 3] + [0] * 13)
    with pytest.raises(ScaleError, match="11 items"):
        YMRS.compute_total([0] * 10)
