"""Systems a to f of Gideon et al. 2016."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from moodline.assessments.labels import Label, LabelRule
from moodline.features.rhythm_names import RHYTHM_NAMES
from moodline.mood.history import ParticipantHistory
from moodline.mood.pairing import pair_assessments
from moodline.mood.published.search import (
    MIN_PARTICIPANTS,
    MULTI_TASK,
    ClassificationTask,
    Grid,
    Hyperparameters,
    run_nested_search,
    standardize_features,
)
from moodline.mood.validation.auc import ParticipantAucs, is_eligible
from moodline.progress import Progress, ignore_progress

PAPER_GRID = Grid()


@dataclass(frozen=True)
class PublishedMoodSystem:
    """The front end, normalisation and classifier of one system."""

    description: str
    front_end: str = "plain"
    front_end_for_mania: str | None = None
    normalise_by_participant: bool = False
    multi_task: bool = False


SYSTEMS = {
    "a": PublishedMoodSystem("no declipping, global normalisation"),
    "b": PublishedMoodSystem("RBAR", "rbar"),
    "c": PublishedMoodSystem("silence kept; a diagnostic, as it may measure the interview", "whole"),
    "d": PublishedMoodSystem("normalised by person", normalise_by_participant=True),
    "e": PublishedMoodSystem("multi-task over phone models", multi_task=True),
    "f": PublishedMoodSystem(
        "multi-task, by person, RBAR for mania", "plain", "rbar", normalise_by_participant=True, multi_task=True
    ),
}


def build_task(
    histories: Sequence[ParticipantHistory], system: PublishedMoodSystem, target: Label, rule: LabelRule
) -> tuple[ClassificationTask, dict[str, str]]:
    """Return the task of the eligible participants, and each one's most used device model."""
    front_end = (target is Label.MANIC and system.front_end_for_mania) or system.front_end
    rows = [np.zeros((0, len(RHYTHM_NAMES)))]
    labels = []
    participant_indexes = []
    device_models = []
    main_models: dict[str, str] = {}
    for history in histories:
        pairs = [
            pair
            for pair in pair_assessments(history.calls, history.ratings)
            if pair.call.published_rhythm.get(front_end)
        ]
        participant_labels = [pair.rating.get_label(rule) for pair in pairs]
        if is_eligible(participant_labels, target):
            rhythms = (pair.call.published_rhythm[front_end] or {} for pair in pairs)
            values = np.array([[rhythm[name] for name in RHYTHM_NAMES] for rhythm in rhythms])
            rows.append(standardize_features(values, values) if system.normalise_by_participant else values)
            labels += participant_labels
            participant_indexes += [len(main_models)] * len(participant_labels)
            device_models += [pair.call.device_model for pair in pairs]
            main_models[history.code] = Counter(device_models[-len(participant_labels) :]).most_common(1)[0][0]
    is_symptomatic, is_euthymic = (
        np.array([label is state for label in labels], bool) for state in (target, Label.EUTHYMIC)
    )
    columns = (
        np.concatenate(rows),
        is_symptomatic,
        np.array(participant_indexes, int),
        np.unique(device_models, return_inverse=True)[1],
    )
    features, is_symptomatic, participants, model_indexes = (column[is_symptomatic | is_euthymic] for column in columns)
    return ClassificationTask(
        features, is_symptomatic, participants, model_indexes, scale_globally=not system.normalise_by_participant
    ), main_models


def evaluate_system(
    histories: Sequence[ParticipantHistory],
    name: str,
    target: Label,
    rule: LabelRule,
    grid: Grid = PAPER_GRID,
    jobs: int = 1,
    progress: Progress = ignore_progress,
) -> tuple[ParticipantAucs, dict[str, Hyperparameters]]:
    """Return each participant's AUC and hyperparameters; both empty with fewer than three eligible."""
    task, main_models = build_task(histories, SYSTEMS[name], target, rule)
    if len(main_models) < MIN_PARTICIPANTS:
        return ParticipantAucs({}, {}), {}
    grid = replace(grid, rhos=MULTI_TASK) if SYSTEMS[name].multi_task else grid
    results = dict(
        zip(main_models, run_nested_search(task, grid, jobs, progress, f"System {name}, {target}"), strict=True)
    )
    aucs = {code: auc for code, (_, auc) in results.items()}
    return ParticipantAucs(aucs, main_models), {code: choice for code, (choice, _) in results.items()}
