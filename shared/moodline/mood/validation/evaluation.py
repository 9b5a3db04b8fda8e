"""Validates the default system by leave-one-participant-out, and decides whether it is fit for use."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import brier_score_loss

from moodline.assessments.labels import Label, LabelRule
from moodline.mood.history import ParticipantHistory
from moodline.mood.model import Examples, MoodModel
from moodline.mood.published.emotion_and_mood import compute_correlation
from moodline.mood.validation.auc import (
    MIN_ASSESSMENTS,
    MIN_CLASS_SIZE,
    TASKS,
    ParticipantAucs,
    compute_auc,
    is_eligible,
)
from moodline.mood.validation.controls import CONTROLS, REQUIRED_CONTROLS, compute_held_out_log_odds
from moodline.mood.validation.permutation import compute_permutation_p_value

MIN_PARTICIPANTS = 5
MAX_PERMUTATION_P = 0.01
MAX_ADDED_VALUE_P = 0.05
CALIBRATION_EDGES = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
STATES = (Label.EUTHYMIC, *TASKS)


def validate_model(
    histories: Sequence[ParticipantHistory], rule: LabelRule = LabelRule.KHORRAM_2018
) -> tuple[MoodModel, dict[str, dict[str, Any]]]:
    """Return the model trained on all histories, and for each task its results on held-out participants."""
    all_examples = [Examples.from_participant(history, rule) for history in histories]
    rated = [(history, examples) for history, examples in zip(histories, all_examples, strict=True) if examples.pairs]
    cohort = [examples for _, examples in rated]
    models = [MoodModel.from_cohort([other for other in cohort if other is not examples]) for examples in cohort]
    controls = {name: [inputs(history, examples) for history, examples in rated] for name, inputs in CONTROLS.items()}
    held_out_predictions = [
        [
            model.predict_probabilities(examples, pair.call, x)
            for pair, x in zip(examples.pairs, examples.x, strict=True)
        ]
        for model, examples in zip(models, cohort, strict=True)
    ]
    results = {}
    for task in TASKS:
        probabilities = [np.array([call[task].value for call in predictions]) for predictions in held_out_predictions]
        results[str(task)] = _validate_task(cohort, probabilities, controls, task) | {
            "rated_calls": sum(examples.rated_calls for examples in all_examples),
            "calls_in_task": sum(int(examples.get_task_mask(task).sum()) for examples in cohort),
        }
    return MoodModel.from_cohort(cohort), results


def _validate_task(
    cohort: list[Examples], probabilities: list[np.ndarray], controls: dict[str, list[np.ndarray]], task: Label
) -> dict[str, Any]:
    eligible_indexes = [index for index, examples in enumerate(cohort) if is_eligible(examples.labels.tolist(), task)]
    labels = [examples.labels[examples.get_task_mask(task)] == task for examples in cohort]
    device_models = {
        cohort[index].code: Counter(pair.call.device_model for pair in cohort[index].pairs).most_common(1)[0][0]
        for index in eligible_indexes
    }

    def compute_aucs(scores: Sequence[np.ndarray]) -> ParticipantAucs:
        return ParticipantAucs(
            {cohort[index].code: float(compute_auc(scores[index], labels[index])) for index in eligible_indexes},
            device_models,
        )

    scores = [values[examples.get_task_mask(task)] for values, examples in zip(probabilities, cohort, strict=True)]
    speech = compute_aucs(scores)
    result: dict[str, Any] = {
        **speech.summarize_aucs(),
        "fit_for_use": False,
        "auc_interval": speech.compute_interval(),
        "by_person": speech.aucs,
        "by_phone": speech.summarize_by_device(),
    }
    if len(eligible_indexes) < MIN_PARTICIPANTS:
        message = (
            f"It takes {MIN_PARTICIPANTS} people who each have {MIN_ASSESSMENTS} rated calls after their baseline, "
            f"{MIN_CLASS_SIZE} of them euthymic and {MIN_CLASS_SIZE} {task}. This cohort has {len(eligible_indexes)}."
        )
        return result | {"reasons": [message]}
    result["chance_p"] = compute_permutation_p_value(
        [scores[index] for index in eligible_indexes], [labels[index] for index in eligible_indexes]
    )
    reasons = [] if result["chance_p"] < MAX_PERMUTATION_P else [f"It does not beat chance at {MAX_PERMUTATION_P}."]
    log_odds = [np.log(values.clip(1e-9) / (1 - values).clip(1e-9)) for values in probabilities]
    result["controls"] = {}
    for name, inputs in controls.items():
        control_only = compute_aucs(compute_held_out_log_odds(inputs, cohort, task))
        combined_inputs = [np.column_stack(columns) for columns in zip(inputs, log_odds, strict=True)]
        with_speech = compute_aucs(compute_held_out_log_odds(combined_inputs, cohort, task))
        p_value = with_speech.compute_paired_p_value(control_only, "greater")
        result["controls"][name] = {
            "auc": control_only.summarize_aucs()["auc"],
            "with_speech": with_speech.summarize_aucs()["auc"],
            "p": p_value,
        }
        if name in REQUIRED_CONTROLS and (p_value is None or p_value >= MAX_ADDED_VALUE_P):
            reasons.append(f"It adds nothing to the {name} control.")
    totals = [
        [getattr(pair.rating, "ymrs" if task is Label.MANIC else "hamd") for pair in examples.pairs]
        for examples in cohort
    ]
    correlations = (
        compute_correlation(values, np.array(participant_totals))["value"]
        for values, participant_totals in zip(probabilities, totals, strict=True)
    )
    return result | {
        "fit_for_use": not reasons,
        "reasons": reasons,
        "r_with_total": float(np.mean([correlation for correlation in correlations if correlation is not None] or [0])),
        **_compute_calibration(
            np.concatenate(probabilities), np.concatenate([examples.labels for examples in cohort]), task
        ),
    }


def _compute_calibration(probabilities: np.ndarray, labels: np.ndarray, task: Label) -> dict[str, Any]:
    is_labelled = np.isin(labels, STATES)
    predicted = probabilities[is_labelled]
    observed = labels[is_labelled] == task
    bins = np.digitize(predicted, CALIBRATION_EDGES)
    return {
        "brier": float(brier_score_loss(observed, predicted, pos_label=True)),
        "brier_of_base_rate": float(observed.var()),
        "calibration": [
            {
                "given": float(predicted[bins == bin_index].mean()),
                "happened": float(observed[bins == bin_index].mean()),
                "calls": int((bins == bin_index).sum()),
            }
            for bin_index in np.unique(bins)
        ],
    }
