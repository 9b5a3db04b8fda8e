"""Scores a finished model on rated clips: overall, by sex and by age."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from moodline.emotion.corpus import Clip, stack_targets
from moodline.emotion.metrics import compute_scores
from moodline.emotion.model import EmotionModel
from moodline.progress import Progress, ignore_progress


def predict_clips(model: EmotionModel, clips: Sequence[Clip], progress: Progress = ignore_progress) -> np.ndarray:
    """Return the model's (clips, 2) activation and valence."""
    predictions = []
    for clip in clips:
        predictions.append(model.predict(model.features(clip.samples), clip.speaker))
        progress("Scoring clips", len(predictions), len(clips))
    return np.array(predictions)


def evaluate_model(model: EmotionModel, clips: Sequence[Clip], progress: Progress = ignore_progress) -> dict[str, Any]:
    """Return the model's metrics on clips, as `build_evaluation` does."""
    return build_evaluation(predict_clips(model, clips, progress), clips)


def build_evaluation(predicted: np.ndarray, clips: Sequence[Clip]) -> dict[str, Any]:
    """Return the metrics of (clips, 2) predictions for all clips, each sex and each age group."""
    groups: dict[str, list[int]] = {}
    for index, clip in enumerate(clips):
        for group in filter(None, ("all", clip.sex and f"sex {clip.sex}", _get_age_group(clip.age))):
            groups.setdefault(group, []).append(index)
    targets = stack_targets(clips)
    evaluation: dict[str, Any] = {
        group: {
            "clips": len(indexes),
            "speakers": len({clips[index].speaker for index in indexes}),
            **compute_scores(predicted[indexes], targets[indexes]),
        }
        for group, indexes in sorted(groups.items(), key=lambda item: (item[0] != "all", item[0]))
    }
    return {**evaluation, "derived_targets": any(clip.derived for clip in clips)}


def _get_age_group(age: float | None) -> str | None:
    if age is None:
        return None
    return "age 0 to 29" if age < 30 else "age 30 to 44" if age < 45 else "age 45 and over"
