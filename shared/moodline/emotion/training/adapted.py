"""Adapts the shipped model to a site's ratings, with a ridge regression on the input of its last layer.

It always starts from the shipped weights, so it retains nothing from a participant who has since withdrawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
from onnx import helper, numpy_helper
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit

from moodline.emotion.corpus import Clip, list_speakers, stack_targets
from moodline.emotion.metrics import compute_pcc
from moodline.emotion.model import load_model, split_windows
from moodline.emotion.training.system import FitResult
from moodline.features.sets import WHISPER_MEL, FeatureSet
from moodline.progress import Progress
from moodline.runtime import create_inference_session

RIDGES_PER_CLIP = np.array([np.inf, 100, 30, 10, 3, 1, 0.3])  # An infinite penalty adapts only the mean and SD.
FOLDS = 5


@dataclass(frozen=True)
class AdaptedSystem:
    """The system `adapted`, which trains without torch."""

    name: ClassVar[str] = "adapted"
    features: ClassVar[FeatureSet] = WHISPER_MEL
    window_frames: ClassVar[int | None] = load_model().card.window_frames

    @property
    def settings(self) -> dict[str, Any]:
        """The version of the model that is adapted."""
        return {"from": load_model().version}

    def fit(
        self, train: Sequence[Clip], validation: Sequence[Clip], seed: int, directory: Path, progress: Progress
    ) -> FitResult:
        """Fit the correction on all speakers, choosing its penalty by cross-validation over them."""
        clips = [*train, *validation]
        network = onnx.load_model_from_string(load_model().networks[0])
        embedding_name = next(node.output[0] for node in network.graph.node if "spread" in node.input)
        predictions, embeddings = self._extract_embeddings(network, embedding_name, clips, progress)
        targets = stack_targets(clips)
        speakers = list_speakers(clips)
        fold = np.array([speakers.index(clip.speaker) % FOLDS for clip in clips])
        held_out = np.zeros((len(RIDGES_PER_CLIP), *targets.shape))
        for train_rows, test_rows in PredefinedSplit(fold).split():
            scale, weights, shift = _fit_corrections(
                predictions[train_rows], embeddings[train_rows], targets[train_rows]
            )
            held_out[:, test_rows] = predictions[test_rows] * scale + embeddings[test_rows] @ weights + shift
        best_indexes = [
            int(np.argmax([compute_pcc(candidate[:, axis], targets[:, axis]) for candidate in held_out]))
            for axis in (0, 1)
        ]
        scale, weights, shift = _fit_corrections(predictions, embeddings, targets)
        # Ridge regression shrinks predictions, so rescale them to the targets' SD on held-out speakers.
        rescale = targets.std(axis=0) / held_out[best_indexes, :, [0, 1]].std(axis=1).clip(1e-6)
        offset = (shift[best_indexes, 0, [0, 1]] - targets.mean(axis=0)) * rescale + targets.mean(axis=0)
        _append_correction(
            network, embedding_name, scale * rescale, weights[best_indexes, :, [0, 1]].T * rescale, offset
        )
        chosen = {"ridge_per_clip": [str(RIDGES_PER_CLIP[index]) for index in best_indexes]}
        return FitResult(network.SerializeToString(), chosen, load_model().card.tones)

    def _extract_embeddings(
        self, network: onnx.ModelProto, embedding_name: str, clips: Sequence[Clip], progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each clip's prediction by the shipped model, and the input of its last layer."""
        network.graph.output.append(helper.make_empty_tensor_value_info(embedding_name))
        session = create_inference_session(network.SerializeToString())
        rows = []
        network.graph.output.pop()
        for clip in clips:
            parts, shares = split_windows(WHISPER_MEL(clip.samples), self.window_frames)
            runs = [session.run(None, {"features": part[None].astype(np.float32)}) for part in parts]
            rows.append(shares @ np.array([np.r_[outputs[0, :2], inputs[0]] for outputs, inputs in runs]))
            progress("Extracting embeddings", len(rows), len(clips))
        return np.array(rows)[:, :2], np.array(rows)[:, 2:]


def _fit_corrections(
    predictions: np.ndarray, embeddings: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit `predictions * scale + embeddings @ weights + shift` to targets, for each of RIDGES_PER_CLIP."""
    x, centred_predictions, centred_targets = (
        values - values.mean(axis=0) for values in (embeddings, predictions, targets)
    )
    scale = np.maximum(
        (centred_predictions * centred_targets).mean(axis=0) / centred_predictions.var(axis=0).clip(1e-9), 0.1
    )
    # Each finite penalty gets its own copy of the two targets, so that one decomposition serves all.
    penalties = RIDGES_PER_CLIP[1:] * len(x)
    ridge = Ridge(np.repeat(penalties, 2), fit_intercept=False, solver="svd")
    ridge.fit(x.astype(np.float64), np.tile(centred_targets - centred_predictions * scale, len(penalties)))
    weights = np.zeros((len(RIDGES_PER_CLIP), x.shape[1], 2))
    weights[1:] = ridge.coef_.reshape(len(penalties), 2, -1).transpose(0, 2, 1)
    return (
        scale,
        weights,
        (targets.mean(axis=0) - predictions.mean(axis=0) * scale - embeddings.mean(axis=0) @ weights)[:, None],
    )


def _append_correction(
    network: onnx.ModelProto, embedding_name: str, scale: np.ndarray, weights: np.ndarray, shift: np.ndarray
) -> None:
    """Add the correction to the graph. The category probabilities pass through unchanged."""
    graph = network.graph
    padding = (0, len(load_model().card.tones))
    constants = {
        "site.scale": np.pad(scale, padding, constant_values=1),
        "site.weights": np.pad(weights, ((0, 0), padding)),
        "site.shift": np.pad(shift, padding),
    }
    graph.initializer.extend(
        numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()
    )
    graph.node.append(helper.make_node("Mul", [graph.output[0].name, "site.scale"], ["site.scaled"]))
    graph.node.append(helper.make_node("Gemm", [embedding_name, "site.weights", "site.shift"], ["site.correction"]))
    graph.node.append(helper.make_node("Add", ["site.scaled", "site.correction"], ["adapted"]))
    graph.output[0].name = "adapted"
