"""Combines a call's deviations in emotion and in prosody into its mood score."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from moodline.emotion import DIMENSIONS
from moodline.mood.baseline import BaselineKind, Deviation
from moodline.mood.descriptions import Comparison, describe_changes
from moodline.mood.measures import DIRECTIONS, EMOTION, PROSODY

# Each array has a value for mania and one for depression.
PROSODY_WEIGHTS = np.array([1.0, 1.4])  # Against 1 for emotion, when both are fully reliable.
GROUP_CORRELATIONS = np.array([0.5, 0.2])  # Between the two groups' deviations in euthymic calls.
EMOTION_ALONE_WEIGHT = 0.9


@dataclass(frozen=True)
class CallScore:
    """A call's scores, or the reason that it has none. Its fields are keys of stored and public JSON."""

    reason: str | None = None
    score: float | None = None
    activation_z: float | None = None
    valence_z: float | None = None
    baseline: BaselineKind | None = None
    baseline_calls: int = 0
    moved: list[str] = field(default_factory=list)
    score_error: float | None = None
    usual: dict[str, dict[str, float]] = field(default_factory=dict)
    """For activation, valence and each prosodic measure, the mean and SD that the baseline expected of this call."""


@dataclass(frozen=True)
class CallDeviation:
    """A call's deviation from each of its baselines. At least one of the two exists."""

    emotion: Deviation | None
    prosody: Deviation | None

    @cached_property
    def z(self) -> np.ndarray:
        """The z-score of each of MEASURES; 0 where it is unmeasured."""
        groups = ((self.emotion, EMOTION), (self.prosody, PROSODY))
        return np.concatenate([deviation.z if deviation else np.zeros(len(group.names)) for deviation, group in groups])

    @cached_property
    def direction_z(self) -> np.ndarray:
        """The z-scores along mania and depression, with each group weighted by its reliability in this call."""
        if not (self.emotion and self.prosody):
            return self.primary.direction_z
        emotion_weights = self.emotion.reliability
        prosody_weights = PROSODY_WEIGHTS * self.prosody.reliability
        total = emotion_weights * self.emotion.direction_z + prosody_weights * self.prosody.direction_z
        variance = emotion_weights**2 + prosody_weights**2 + 2 * GROUP_CORRELATIONS * emotion_weights * prosody_weights
        return total / np.sqrt(np.maximum(variance, 1e-18))

    @property
    def primary(self) -> Deviation:
        """The deviation whose baseline is reported."""
        deviation = self.emotion or self.prosody
        assert deviation
        return deviation

    @property
    def evidence(self) -> np.ndarray:
        """The (2, 2) evidence of mania and of depression: from both groups together, and from emotion alone.

        An episode may show only in emotion, which usual prosody would dilute. A call is no evidence of the direction
        opposite to its score.
        """
        emotion_z = self.emotion.reliability * self.emotion.direction_z if self.emotion else np.zeros(2)
        evidence = np.column_stack([self.direction_z, EMOTION_ALONE_WEIGHT * emotion_z])
        opposite_index = int(self.direction_z[0] > self.direction_z[1])
        evidence[opposite_index] = evidence[opposite_index].clip(max=0)
        return evidence


def describe_deviations(deviations: Sequence[CallDeviation], weights: np.ndarray, min_z: float) -> list[str]:
    """Describe the measures that moved most along weights, on average over the calls' deviations."""
    comparisons = {}
    for index, name in enumerate(PROSODY.names):
        pairs = [(call.prosody.values[index], call.prosody.centre[index]) for call in deviations if call.prosody]
        measured_pairs = [pair for pair in pairs if np.isfinite(pair).all()]
        if measured_pairs:
            comparisons[name] = Comparison(*np.exp(np.mean(measured_pairs, axis=0)).tolist())
    return describe_changes(np.mean([call.z for call in deviations], axis=0), weights, min_z, comparisons)


def build_call_score(deviation: CallDeviation) -> CallScore:
    """Return the call's score, with its explanation."""
    mania, depression = deviation.direction_z.tolist()
    score = max(mania, 0) - max(depression, 0)
    activation_z, valence_z = deviation.emotion.z[:2].tolist() if deviation.emotion else (None, None)
    primary = deviation.primary
    return CallScore(
        score=score,
        activation_z=activation_z,
        valence_z=valence_z,
        baseline=primary.basis,
        baseline_calls=primary.call_count,
        moved=describe_deviations([deviation], DIRECTIONS[int(score < 0)], min_z=1) if abs(score) >= 1 else [],
        score_error=primary.error if np.isfinite(primary.error) else None,
        usual=_list_usual_ranges(deviation),
    )


def _list_usual_ranges(deviation: CallDeviation) -> dict[str, dict[str, float]]:
    ranges: list[tuple[str, float, float]] = []
    if deviation.emotion:
        ranges += zip(DIMENSIONS, deviation.emotion.centre.tolist(), deviation.emotion.sd.tolist(), strict=False)
    if deviation.prosody:
        means = np.exp(deviation.prosody.centre)
        ranges += zip(PROSODY.names, means.tolist(), (means * deviation.prosody.sd).tolist(), strict=True)
    return {name: {"mean": mean, "sd": sd} for name, mean, sd in ranges if np.isfinite(mean + sd)}
