"""The default mood system: a cohort model of each task, personalized as a participant's ratings accumulate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
from scipy.special import expit

from moodline.assessments.labels import Label, LabelRule
from moodline.mood.descriptions import describe_changes
from moodline.mood.history import Call, ParticipantHistory
from moodline.mood.logistic import GaussianPosterior
from moodline.mood.measures import DIRECTIONS, MEASURES, PROSODY_MEASURES, RHYTHM_MEASURES
from moodline.mood.pairing import RatedCall, pair_assessments
from moodline.mood.timeline import RECENT_PERIOD, Timeline, build_timeline
from moodline.mood.validation.auc import TASKS

COHORT_SD = 0.15
DIRECTION_SD = 0.7
PROSODY_DIRECTION_SD = 0.4
PERSONAL_SD = 0.1
RHYTHM_SHARE = 0.5
INTERVAL_SDS = 1.645  # 90 %
# A call shares its recent deviations with earlier calls, so training on those would leak their ratings.
PERSONAL_LAG = RECENT_PERIOD + timedelta(days=2)
_SCALES = np.array([RHYTHM_SHARE if name in RHYTHM_MEASURES else 1 for name in MEASURES])


def _find_weight_indexes(measures: Sequence[str]) -> list[int]:
    return [*map(MEASURES.index, measures), len(MEASURES)]


@dataclass(frozen=True)
class Examples:
    """One participant's rated calls that have a score, in time order. `x` is (calls, measures)."""

    code: str
    pairs: list[RatedCall]
    labels: np.ndarray
    x: np.ndarray
    rated_calls: int
    """The number of rated calls, with or without a score."""

    @classmethod
    def from_participant(
        cls, history: ParticipantHistory, rule: LabelRule, timeline: Timeline | None = None
    ) -> Examples:
        """Return the participant's examples. timeline is computed from history unless it is given."""
        recent = (timeline or build_timeline(history, rule)).recent_deviations
        rated_pairs = [pair for pair in pair_assessments(history.calls, history.ratings) if pair.rating.get_label(rule)]
        pairs = [pair for pair in rated_pairs if pair.call.id in recent]
        x = np.reshape([recent[pair.call.id] for pair in pairs], (len(pairs), len(MEASURES)))
        return cls(
            history.code, pairs, np.array([pair.rating.get_label(rule) for pair in pairs], str), x, len(rated_pairs)
        )

    def get_task_mask(self, task: Label) -> np.ndarray:
        """Return which examples are either euthymic or in the state `task`."""
        return (self.labels == task) | (self.labels == Label.EUTHYMIC)


@dataclass(frozen=True)
class Probability:
    """A probability with its 90 % interval, and descriptions of the measures behind it."""

    value: float
    low: float
    high: float
    moved: list[str]


@dataclass(frozen=True)
class MoodModel:
    """For each task, the log odds of that state against euthymia."""

    posteriors: Mapping[Label, GaussianPosterior]
    measures: Sequence[str] = MEASURES
    """The measures that it was trained on. It ignores any that were added since."""

    @classmethod
    def from_cohort(cls, cohort: Sequence[Examples]) -> MoodModel:
        """Return the model trained on every participant's examples."""
        posteriors = {}
        for task, direction in zip(TASKS, DIRECTIONS, strict=True):
            # The prior is widest along the directions that the mood score uses, for emotion and for prosody.
            prior = GaussianPosterior.from_prior_sd(len(MEASURES), 0)
            is_prosody = np.isin(MEASURES, PROSODY_MEASURES)
            group_directions = np.array(
                [DIRECTION_SD * direction * ~is_prosody, PROSODY_DIRECTION_SD * direction * is_prosody]
            )
            prior.covariance[:-1, :-1] = np.diag(COHORT_SD * _SCALES) ** 2 + group_directions.T @ group_directions
            x = np.concatenate(
                [np.zeros((0, len(MEASURES))), *(examples.x[examples.get_task_mask(task)] for examples in cohort)]
            )
            labels = np.array(
                [label == task for examples in cohort for label in examples.labels[examples.get_task_mask(task)]]
            )
            posteriors[task] = prior.compute_posterior(x, labels)
        return cls(posteriors)

    def adapt_to_participant(self, examples: Examples, task: Label, day: date) -> GaussianPosterior:
        """Return the posterior given the participant's ratings before day.

        The intercept does not adapt, so that past episodes do not raise the probability regardless of speech.
        """
        cohort = self.posteriors[task]
        is_known = examples.get_task_mask(task) & np.array(
            [pair.rating.day + PERSONAL_LAG <= day for pair in examples.pairs], bool
        )
        personal_covariance = np.diag(np.r_[PERSONAL_SD * _SCALES, 1e-6] ** 2)
        inputs = self._mask_inputs(examples.x[is_known])
        adapted = GaussianPosterior(cohort.mean, personal_covariance).compute_posterior(
            inputs, examples.labels[is_known] == task
        )
        return GaussianPosterior(adapted.mean, adapted.covariance + cohort.covariance)

    def _mask_inputs(self, x: np.ndarray) -> np.ndarray:
        return x * np.isin(MEASURES, self.measures)

    def predict_probabilities(self, examples: Examples, call: Call, x: np.ndarray) -> dict[Label, Probability]:
        """Return the probability of each task's state, from the call's recent deviations x."""
        x = self._mask_inputs(x)
        posteriors = [self.adapt_to_participant(examples, task, call.day) for task in TASKS]
        sds = np.array([posterior.compute_log_odds_sd(x) for posterior in posteriors])
        log_odds = np.array([posterior.compute_log_odds(x) for posterior in posteriors])
        marginal_log_odds = log_odds / np.sqrt(1 + np.pi * sds**2 / 8)  # Marginalized over the posterior.
        result = {}
        for index, task in enumerate(TASKS):
            other_log_odds = np.logaddexp(0, marginal_log_odds[1 - index])
            half_width = INTERVAL_SDS * sds[index]
            value, low, high = expit(
                np.array([marginal_log_odds[index], log_odds[index] - half_width, log_odds[index] + half_width])
                - other_log_odds
            ).tolist()
            result[task] = Probability(
                value, min(low, value), max(high, value), describe_changes(x, posteriors[index].mean[:-1], 0.7)
            )
        return result

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form, with one weight for each of self.measures and then the intercept."""
        indexes = _find_weight_indexes(self.measures)
        tasks = {
            task: {
                "mean": posterior.mean[indexes].tolist(),
                "covariance": posterior.covariance[np.ix_(indexes, indexes)].tolist(),
            }
            for task, posterior in self.posteriors.items()
        }
        return {"measures": list(self.measures), "tasks": tasks}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> MoodModel:
        """Return a stored model. Its weights are matched to measures by name."""
        indexes = _find_weight_indexes(stored["measures"])
        size = len(MEASURES) + 1
        posteriors = {}
        for task, parameters in stored["tasks"].items():
            posterior = GaussianPosterior(np.zeros(size), np.zeros((size, size)))
            posterior.mean[indexes] = parameters["mean"]
            posterior.covariance[np.ix_(indexes, indexes)] = parameters["covariance"]
            posteriors[Label(task)] = posterior
        return cls(posteriors, tuple(stored["measures"]))
