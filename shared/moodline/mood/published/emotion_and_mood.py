"""How activation and valence relate to mood (Khorram et al. 2018).

The paper counts every segment as an observation, though all of a call's share one rating, so its p-values are
too small. `segment` repeats that; `call` takes one mean for each call, and corrects by Holm's method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
from scipy import stats

from moodline.assessments.labels import Label, LabelRule
from moodline.emotion import DIMENSIONS
from moodline.mood.history import ParticipantHistory
from moodline.mood.pairing import pair_assessments
from moodline.mood.published.search import standardize_features

Unit = Literal["call", "segment"]
ALPHA = 0.01
MIN_CALLS = 2
MIN_SEGMENTS = 10
SCALES = ("ymrs", "hamd")


@dataclass(frozen=True)
class _NormalisedEmotion:
    """A participant's rated calls, in SDs of the segments of their euthymic calls."""

    calls: list[np.ndarray]
    labels: np.ndarray
    totals: np.ndarray

    def get_observations(self, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, and the index of the call that each belongs to."""
        if unit == "call":
            return np.array([call.mean(axis=0) for call in self.calls]), np.arange(len(self.calls))
        return np.concatenate(self.calls), np.repeat(range(len(self.calls)), [len(call) for call in self.calls])


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return p_values adjusted by Holm's step-down method."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted[np.argsort(order)].tolist()


def run_tukey_kramer(groups: Sequence[np.ndarray], alpha: float = ALPHA) -> list[tuple[int, int]]:
    """Return the pairs of groups that differ, by one critical value; SciPy's p-values are far slower."""
    degrees_of_freedom = sum(map(len, groups)) - len(groups)
    error_variance = sum(group.var() * len(group) for group in groups) / degrees_of_freedom
    critical = stats.studentized_range.ppf(1 - alpha, len(groups), degrees_of_freedom)
    return [
        (i, j)
        for (i, a), (j, b) in combinations(enumerate(groups), 2)
        if abs(a.mean() - b.mean()) > critical * np.sqrt(error_variance / 2 * (1 / len(a) + 1 / len(b)))
    ]


def compare_emotion_by_mood(histories: Sequence[ParticipantHistory], unit: Unit = "call") -> dict[str, Any]:
    """Return the paper's tests of each dimension, with a call or a segment as the observation."""
    candidates = {history.code: _normalize_emotion(history) for history in histories}
    normalised = {code: emotion for code, emotion in candidates.items() if emotion}
    result: dict[str, Any] = {
        "unit": unit,
        "no_baseline": [history.code for history in histories if history.code not in normalised],
    }
    for column, dimension in enumerate(DIMENSIONS):
        rows = {code: _run_tests(emotion, column, unit) for code, emotion in normalised.items()}
        if unit == "call":
            for name in next(iter(rows.values()), ()):
                tested = [row[name] for row in rows.values() if row[name]["p"] is not None]
                for test, p in zip(tested, apply_holm_correction([test["p"] or 0 for test in tested]), strict=True):
                    test["p"] = p
        result[dimension] = {"people": rows, "anova_p": None, "pairs": 0, "differing_pairs": 0}
        groups = [emotion.get_observations(unit)[0][:, column] for emotion in normalised.values()]
        if len(groups) > 1:
            result[dimension] |= {
                "anova_p": float(stats.f_oneway(*groups).pvalue),
                "pairs": len(groups) * (len(groups) - 1) // 2,
                "differing_pairs": len(run_tukey_kramer(groups)),
            }
    return result


def _normalize_emotion(history: ParticipantHistory) -> _NormalisedEmotion | None:
    pairs = [
        pair
        for pair in pair_assessments(history.calls, history.ratings)
        if pair.call.segments and pair.rating.get_label(LabelRule.KHORRAM_2018)
    ]
    calls = [np.array([(segment.activation, segment.valence) for segment in pair.call.segments]) for pair in pairs]
    labels = np.array([pair.rating.get_label(LabelRule.KHORRAM_2018) for pair in pairs])
    euthymic_calls = [call for call, label in zip(calls, labels, strict=True) if label == Label.EUTHYMIC]
    if len(euthymic_calls) < MIN_CALLS or sum(map(len, euthymic_calls)) < MIN_SEGMENTS:
        return None
    totals = np.array([(pair.rating.ymrs, pair.rating.hamd) for pair in pairs])
    baseline = np.concatenate(euthymic_calls)
    return _NormalisedEmotion([standardize_features(call, baseline) for call in calls], labels, totals)


def _run_tests(emotion: _NormalisedEmotion, column: int, unit: Unit) -> dict[str, dict[str, float | None]]:
    observed, call = emotion.get_observations(unit)
    values = observed[:, column]
    manic, depressed = (values[emotion.labels[call] == label] for label in (Label.MANIC, Label.DEPRESSED))
    tests = {
        "manic": {"value": float(manic.mean()) if len(manic) else None, "p": compute_welch_p_value(manic, depressed)},
        "depressed": {"value": float(depressed.mean()) if len(depressed) else None, "p": None},
    }
    multi_segment_indexes = [index for index, segments in enumerate(emotion.calls) if len(segments) > 1]
    variances = np.array([emotion.calls[index][:, column].var(ddof=1) for index in multi_segment_indexes])
    for index, scale in enumerate(SCALES):
        tests[f"r with {scale}"] = compute_correlation(values, emotion.totals[call, index])
        tests[f"r of variance with {scale}"] = compute_correlation(
            variances, emotion.totals[multi_segment_indexes, index]
        )
    return tests


def compute_welch_p_value(a: np.ndarray, b: np.ndarray) -> float | None:
    """Return the p-value of Welch's t-test, or None if the samples are too small or constant."""
    if min(len(a), len(b)) < 2 or not np.ptp(a) + np.ptp(b):
        return None
    return float(stats.ttest_ind(a, b, equal_var=False).pvalue)


def compute_correlation(a: np.ndarray, b: np.ndarray) -> dict[str, float | None]:
    """Return Pearson's r as `value` with its `p`; both are None if it is undefined."""
    if len(a) < 3 or not np.ptp(a) or not np.ptp(b):
        return {"value": None, "p": None}
    tested = stats.pearsonr(a, b)
    return {"value": float(tested.statistic), "p": float(tested.pvalue)}
