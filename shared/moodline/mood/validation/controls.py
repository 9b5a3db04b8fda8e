"""Predictors of a rating that use no voice. A speech model must add to them to pass validation."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from moodline.assessments.labels import Label
from moodline.mood.history import Call, ParticipantHistory, sort_calls
from moodline.mood.model import Examples

MAX_CALLS = 200
WEIGHT_PRIOR_SD = 2
INTERCEPT_PRIOR_SD = 3


def _extract_length_features(call: Call) -> list[float]:
    duration_s = call.acoustics.duration_s or call.speech_s
    return [np.log(duration_s), call.speech_s / duration_s]


def _extract_device_features(call: Call) -> list[float]:
    acoustics = call.acoustics
    return [np.sqrt(acoustics.clipped_share or 0), np.log(acoustics.rms or 1), acoustics.snr_db or 0]


def _standardize_by_history(
    history: ParticipantHistory, examples: Examples, extract_features: Callable[[Call], list[float]]
) -> np.ndarray:
    """Return each rated call's features minus the median of that device's earlier calls."""
    calls = sort_calls([call for call in history.calls if call.segments])
    values = np.array([extract_features(call) for call in calls])
    devices = np.array([call.device for call in calls])
    call_indexes = {call.id: index for index, call in enumerate(calls)}
    rows = []
    for index in (call_indexes[pair.call.id] for pair in examples.pairs):
        rows.append(values[index] - np.median(values[:index][devices[:index] == devices[index]][-MAX_CALLS:], axis=0))
    return np.array(rows)


def _extract_last_rating(history: ParticipantHistory, examples: Examples) -> np.ndarray:
    ratings = sorted(
        (rating for rating in history.ratings if None not in (rating.hamd, rating.ymrs)), key=lambda rating: rating.day
    )
    totals = np.array([(0, 0), *((rating.hamd, rating.ymrs) for rating in ratings)], float)
    rating_days = [rating.day.toordinal() for rating in ratings]
    return totals[np.searchsorted(rating_days, [pair.rating.day.toordinal() for pair in examples.pairs])]


CONTROLS: dict[str, Callable[[ParticipantHistory, Examples], np.ndarray]] = {
    "call length": lambda history, examples: _standardize_by_history(history, examples, _extract_length_features),
    "device": lambda history, examples: _standardize_by_history(history, examples, _extract_device_features),
    "last rating": _extract_last_rating,
}
REQUIRED_CONTROLS = ("call length", "device")


def compute_held_out_log_odds(
    inputs: Sequence[np.ndarray], cohort: Sequence[Examples], task: Label
) -> list[np.ndarray]:
    """Return each participant's log odds for the task's calls, from a model of the others' calls."""
    x = np.concatenate([values[examples.get_task_mask(task)] for values, examples in zip(inputs, cohort, strict=True)])
    labels = np.concatenate([examples.labels[examples.get_task_mask(task)] == task for examples in cohort])
    counts = [examples.get_task_mask(task).sum() for examples in cohort]
    # The penalty is a Gaussian prior on each weight; the constant column scales it for the intercept.
    x = np.column_stack([x / x.std(axis=0).clip(1e-9), np.full(len(x), INTERCEPT_PRIOR_SD / WEIGHT_PRIOR_SD)])
    model = LogisticRegression(alpha=WEIGHT_PRIOR_SD**-2, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    groups = np.repeat(range(len(cohort)), counts)
    log_odds = cross_val_predict(model, x, labels, groups=groups, cv=LeaveOneGroupOut(), method="decision_function")
    return np.split(log_odds, np.cumsum(counts)[:-1])
