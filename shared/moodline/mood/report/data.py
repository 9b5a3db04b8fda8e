"""Computes every number in the report."""

from collections.abc import Collection, Sequence
from typing import Any

from moodline.assessments.labels import Label, LabelRule, compute_mood_label
from moodline.mood.history import ParticipantHistory
from moodline.mood.model import MoodModel
from moodline.mood.published.devices import build_device_table
from moodline.mood.published.emotion_and_mood import compare_emotion_by_mood
from moodline.mood.published.search import MIN_PARTICIPANTS
from moodline.mood.published.systems import SYSTEMS, evaluate_system
from moodline.mood.timeline import build_timeline
from moodline.mood.validation.alerts import Tally, tally_alerts
from moodline.mood.validation.auc import MIN_ASSESSMENTS, TASKS, ParticipantAucs
from moodline.mood.validation.evaluation import validate_model
from moodline.progress import Progress, ignore_progress

COMPARISON_ONLY_MESSAGE = (
    "The paper's systems are for comparison. They train on calls of any date, so they cannot be activated."
)
INSUFFICIENT_DATA_MESSAGE = (
    f"It takes {MIN_PARTICIPANTS} people who each have {MIN_ASSESSMENTS} rated calls with rhythm, "
    "2 of them euthymic and 2 {task}."
)


def evaluate_published_systems(
    histories: Sequence[ParticipantHistory],
    names: Collection[str],
    rule: LabelRule,
    jobs: int = 1,
    progress: Progress = ignore_progress,
) -> dict[str, dict[str, Any]]:
    """Return the results by system and task. Each is compared with system a, if that is among names."""
    results: dict[str, dict[str, Any]] = {name: {} for name in sorted(names)}
    for task in TASKS:
        baseline = ParticipantAucs({}, {})
        for name in results:
            aucs, choices = evaluate_system(histories, name, task, rule, jobs=jobs, progress=progress)
            results[name][str(task)] = {
                **aucs.summarize_aucs(),
                "fit_for_use": False,
                "reasons": [COMPARISON_ONLY_MESSAGE if aucs.aucs else INSUFFICIENT_DATA_MESSAGE.format(task=task)],
                "by_person": aucs.aucs,
                "by_phone": aucs.summarize_by_device(),
                "p_against_a": aucs.compute_paired_p_value(baseline),
                "choices": {code: choice._asdict() | {"rho": f"{choice.rho:g}"} for code, choice in choices.items()},
            }
            baseline = aucs if name == "a" else baseline
    return results


def tally_cohort_alerts(histories: Sequence[ParticipantHistory], rule: LabelRule) -> Tally:
    """Return the total of the participants' speech alerts against their ratings."""
    total = Tally()
    for history in histories:
        openings = [(episode.calls[-1].day, episode.direction) for episode in build_timeline(history, rule).episodes]
        total += tally_alerts(openings, history.ratings, rule)
    return total


def compute_report_data(
    histories: Sequence[ParticipantHistory],
    rule: LabelRule,
    systems: Collection[str],
    jobs: int = 1,
    progress: Progress = ignore_progress,
) -> tuple[MoodModel, dict[str, Any]]:
    """Return the model trained on all histories, and the data that `render_report` shows."""
    model, default_results = validate_model(histories, rule)
    ratings = [rating for history in histories for rating in history.ratings]
    return model, {
        "label_rule": str(rule),
        "people": len(histories),
        "calls": sum(len(history.calls) for history in histories),
        "labels": {
            str(label_rule): {
                str(label): sum(compute_mood_label(rating.hamd, rating.ymrs, label_rule) is label for rating in ratings)
                for label in Label
            }
            for label_rule in LabelRule
        },
        "default": default_results,
        "alerts": vars(tally_cohort_alerts(histories, rule)),
        "systems": evaluate_published_systems(histories, systems, rule, jobs, progress),
        "descriptions": {name: SYSTEMS[name].description for name in systems},
        "devices": build_device_table(histories, rule),
        "emotion": [compare_emotion_by_mood(histories, "call"), compare_emotion_by_mood(histories, "segment")],
    }
