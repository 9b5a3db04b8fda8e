"""5 x 6 cross-validation by speaker, and the ensemble of its 30 networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moodline.emotion import DIMENSIONS
from moodline.emotion.corpus import Clip, list_speakers
from moodline.emotion.metrics import METRICS
from moodline.emotion.model import EmotionModel, EnsembleMember
from moodline.emotion.training.runs import Split, build_card, train_model
from moodline.emotion.training.system import System, write_output_file
from moodline.errors import MoodlineError
from moodline.progress import Progress, ignore_progress

RUNS = 5
FOLDS = 6


@dataclass(frozen=True)
class CrossValidation:
    """One system's scores in every round, and the ensemble of its networks."""

    system: str
    scores: np.ndarray
    """(runs, folds, dimensions, metrics)"""
    ensemble: EmotionModel


def generate_rounds(speakers: Sequence[str], seed: int, run_count: int = RUNS) -> list[Split]:
    """Return each run's splits. Each fold is tested once, with the next fold for validation."""
    if len(speakers) < FOLDS:
        raise MoodlineError(f"Cross-validation needs {FOLDS} speakers, one for each fold. There are {len(speakers)}.")
    splits = []
    for run in range(run_count):
        order = np.random.default_rng([seed, run]).permutation(sorted(speakers)).tolist()
        for fold in range(FOLDS):
            test = sorted(order[fold::FOLDS])
            validation = sorted(order[(fold + 1) % FOLDS :: FOLDS])
            splits.append(Split(sorted(set(order) - {*test, *validation}), validation, test))
    return splits


def summarize_runs(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of all scores, and the mean of the runs' SDs."""
    return scores.mean(axis=(0, 1)), scores.std(axis=1, ddof=1).mean(axis=0)


def run_cross_validation(
    system: System,
    clips: Sequence[Clip],
    directory: Path,
    seed: int = 0,
    run_count: int = RUNS,
    progress: Progress = ignore_progress,
) -> CrossValidation:
    """Train every round, and write ensemble.moodline in directory. A second call resumes the first."""
    splits = generate_rounds(list_speakers(clips), seed, run_count)
    models = []
    for index, split in enumerate(splits):
        progress(f"Cross-validating {system.name}", index, len(splits))
        round_directory = directory / f"run-{index // FOLDS + 1}-fold-{index % FOLDS + 1}"
        models.append(train_model(system, clips, round_directory, seed * 1000 + index, split, progress))
    progress(f"Cross-validating {system.name}", len(splits), len(splits))
    round_scores = [
        [[model.card.evaluation["all"][dimension][metric] for metric in METRICS] for dimension in DIMENSIONS]
        for model in models
    ]
    scores = np.reshape(round_scores, (run_count, FOLDS, len(DIMENSIONS), len(METRICS)))
    means = summarize_runs(scores)[0].tolist()
    overall = {
        dimension: dict(zip(METRICS, row, strict=True)) for dimension, row in zip(DIMENSIONS, means, strict=True)
    }
    card = build_card(
        system,
        [EnsembleMember(test_speakers=split.test) for split in splits],
        tones=models[0].card.tones,
        speakers={"train": list_speakers(clips)},
        training={"seed": seed, "settings": system.settings, "runs": run_count},
        evaluation={"all": {"clips": len(clips), **overall}, "derived_targets": any(clip.derived for clip in clips)},
    )
    ensemble = EmotionModel.from_networks(card, [model.networks[0] for model in models])
    write_output_file(directory / "ensemble.moodline", ensemble.content)
    return CrossValidation(system.name, scores, ensemble)
