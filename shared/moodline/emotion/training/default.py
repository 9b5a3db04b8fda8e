"""The default system: fits a ridge head on the pretrained encoder, then fine-tunes both on augmented pairs.

Fitting the head first keeps the first gradients from distorting the pretrained features (Kumar et al. 2022).
"""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from torch.nn import functional

from moodline.emotion.corpus import EMOTION_COORDINATES, Clip, stack_targets
from moodline.emotion.metrics import compute_scores
from moodline.emotion.training.augmentation import augment_audio
from moodline.emotion.training.encoder import Encoder, load_pretrained_weights
from moodline.emotion.training.system import FitResult
from moodline.emotion.training.torch_support import (
    choose_device,
    export_onnx,
    load_checkpoint,
    save_checkpoint,
    seed_generators,
)
from moodline.features.sets import WHISPER_MEL, FeatureSet
from moodline.features.whisper_mel import BANDS
from moodline.progress import Progress
from moodline.runtime import create_inference_session

WINDOW_FRAMES = 400
MIN_FRAMES = 24
CLIPS_PER_BATCH = 16
RIDGE_PER_CLIP = 1.5
VALIDATION_VIEWS = 3
ACTED_SHARE = 0.3


@dataclass(frozen=True)
class Recipe:
    """The default system's hyperparameters."""

    epochs: int = 7
    """An epoch shows two views of each clip. With 0, the encoder is not fine-tuned."""
    views: int = 6
    """The number of augmented views of each clip, besides the original."""
    layers: int = 2
    learning_rate: float = 2e-4
    consistency: float = 0.5
    categories: float = 0.5


class Network(nn.Module):
    """The encoder, with a linear head on its standardized output."""

    centre: Tensor
    spread: Tensor

    def __init__(self, encoder: Encoder, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.dropout = nn.Dropout(0.2)
        self.head = nn.Linear(encoder.outputs, outputs)
        self.register_buffer("centre", torch.zeros(encoder.outputs))
        self.register_buffer("spread", torch.ones(encoder.outputs))

    def forward(self, mel: Tensor) -> Tensor:
        """Return (batch, outputs) from (batch, frames, bands)."""
        return self.head(self.dropout((self.encoder(mel) - self.centre) / self.spread))


@dataclass(frozen=True)
class DefaultSystem:
    """The system `default`."""

    name: ClassVar[str] = "default"
    features: ClassVar[FeatureSet] = WHISPER_MEL
    window_frames: ClassVar[int | None] = WINDOW_FRAMES

    recipe: Recipe = field(default_factory=Recipe)
    noises: Sequence[np.ndarray] = ()
    view_cache: dict[int, list[np.ndarray]] = field(default_factory=dict)
    """A cache, since cross-validation uses each clip many times."""

    @property
    def settings(self) -> dict[str, Any]:
        """The hyperparameters, for the model's card."""
        return {**asdict(self.recipe), "noises": len(self.noises)}

    def get_views(self, clip: Clip) -> list[np.ndarray]:
        """Return the features of the original clip, then those of each augmented view."""
        if clip.identity not in self.view_cache:
            rng = np.random.default_rng(clip.identity)
            augmented = (augment_audio(clip.samples, rng, self.noises) for _ in range(self.recipe.views))
            self.view_cache[clip.identity] = [WHISPER_MEL(samples) for samples in (clip.samples, *augmented)]
        return self.view_cache[clip.identity]

    def fit(
        self, train: Sequence[Clip], validation: Sequence[Clip], seed: int, directory: Path, progress: Progress
    ) -> FitResult:
        """Train on train, and calibrate the outputs on validation."""
        views = []
        for clip in (*train, *validation):
            views.append(self.get_views(clip))
            progress("Augmenting clips", len(views), len(train) + len(validation))
        targets, weights = self._build_targets(train)
        encoder = Encoder(load_pretrained_weights(), self.recipe.layers, WINDOW_FRAMES)
        network = Network(encoder, targets.shape[1]).to(choose_device())
        self._train_network(network, views[: len(train)], targets, weights, seed, directory / "checkpoint.pt", progress)
        held_out = [
            view[:WINDOW_FRAMES] for clip_views in views[len(train) :] for view in clip_views[:VALIDATION_VIEWS]
        ]
        validation_targets = np.repeat(stack_targets(validation), len(held_out) // len(validation), axis=0)
        categories = _get_acted_categories(train) if targets.shape[1] > 2 else {}
        return _calibrate_head(network.cpu(), held_out, validation_targets, categories)

    def _build_targets(self, clips: Sequence[Clip]) -> tuple[Tensor, Tensor]:
        """Return the standardized targets followed by any categories, and each one's weight in the loss."""
        targets = stack_targets(clips)
        weights = np.full(2, 0.5)
        categories = [clip.categories for clip in clips if clip.categories is not None]
        if self.recipe.categories and len(categories) == len(clips):
            varying = np.array(categories)[:, np.std(categories, axis=0) > 0]
            targets = np.hstack([targets, varying])
            weights = np.r_[weights, np.full(varying.shape[1], self.recipe.categories / max(1, varying.shape[1]))]
        targets = (targets - targets.mean(axis=0)) / targets.std(axis=0).clip(1e-6)
        return torch.tensor(targets).float().to(choose_device()), torch.tensor(weights).float().to(choose_device())

    def _train_network(
        self,
        network: Network,
        views: list[list[np.ndarray]],
        targets: Tensor,
        weights: Tensor,
        seed: int,
        checkpoint: Path,
        progress: Progress,
    ) -> None:
        recipe = self.recipe
        optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, (0.9, 0.98), fused=True)
        state = load_checkpoint(checkpoint)
        if state:
            network.load_state_dict(state["network"])
            optimiser.load_state_dict(state["optimiser"])
        else:
            _fit_head(network, views, targets, seed_generators(seed))
        steps_per_epoch = -(-len(views) // CLIPS_PER_BATCH)
        steps = recipe.epochs * steps_per_epoch
        for epoch in range(state["epochs"] if state else 0, recipe.epochs):
            network.train()
            for step, (clips, mel) in enumerate(
                _generate_pairs(views, seed_generators(seed, epoch + 1)), epoch * steps_per_epoch
            ):
                schedule_factor = min(10 * (step + 1) / steps, 1) * (1 - step / steps)
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * schedule_factor
                pair = network(mel).unflatten(0, (2, -1))
                error_loss = ((pair - targets[clips]) ** 2).mean((0, 1))
                consistency_loss = ((pair[0] - pair[1]) ** 2).mean(0)
                optimiser.zero_grad()
                ((error_loss + recipe.consistency * consistency_loss) @ weights).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                progress("Training", step + 1, steps)
            state = {"epochs": epoch + 1, "network": network.state_dict(), "optimiser": optimiser.state_dict()}
            save_checkpoint(checkpoint, state)


def _generate_pairs(views: list[list[np.ndarray]], rng: np.random.Generator) -> Iterator[tuple[list[int], Tensor]]:
    """Yield batches of clips of similar length, two views of each, cropped so that none needs padding."""
    order = np.argsort([len(view[0]) * rng.uniform(0.9, 1.1) for view in views])
    for start in rng.permutation(range(0, len(order), CLIPS_PER_BATCH)):
        clips = order[start : start + CLIPS_PER_BATCH].tolist()
        view_indexes = np.array([rng.choice(len(views[clip]), 2, replace=len(views[clip]) < 2) for clip in clips])
        mels = [views[clip][view] for side in view_indexes.T for clip, view in zip(clips, side, strict=True)]
        min_length = min(*map(len, mels), WINDOW_FRAMES)
        length = max(min(min_length, MIN_FRAMES), int(min_length * rng.uniform(0.75, 1)))
        starts = (np.tile(rng.beta(2, 2, len(clips)), 2) * [len(mel) - length for mel in mels]).astype(int)
        batch = np.stack([mel[first : first + length] for mel, first in zip(mels, starts, strict=True)])
        yield (
            clips,
            (torch.from_numpy(batch).float() + _generate_gain_drift(len(batch), length, rng)).to(choose_device()),
        )


def _generate_gain_drift(clips: int, frames: int, rng: np.random.Generator) -> Tensor:
    """Return a random equaliser that changes every 200 ms, which hinders memorizing a corpus's sentences."""
    knots = rng.normal(0, 0.45, (clips, 1, frames // 20 + 2, 7)) * (rng.random((clips, 1, 1, 1)) < 0.7)
    return functional.interpolate(torch.tensor(knots).float(), (frames, BANDS), mode="bicubic", align_corners=True)[
        :, 0
    ]


@torch.no_grad()
def _fit_head(network: Network, views: list[list[np.ndarray]], targets: Tensor, rng: np.random.Generator) -> None:
    batches = [(network.encoder(mel), targets[clips * 2]) for clips, mel in _generate_pairs(views, rng)]
    pooled, targets = (torch.cat(column) for column in zip(*batches, strict=True))
    network.centre.copy_(pooled.mean(0))
    network.spread.copy_(pooled.std(0).clamp(min=1e-3))
    x = ((pooled - network.centre) / network.spread).double()
    ridge = RIDGE_PER_CLIP * max(len(x), 4000) * torch.eye(x.shape[1], device=x.device)
    network.head.weight.copy_(torch.linalg.solve(x.T @ x + ridge, x.T @ targets.double()).T)
    network.head.bias.zero_()


def _get_acted_categories(clips: Sequence[Clip]) -> dict[str, np.ndarray]:
    """Return whether each clip was acted as each emotion. These are the network's last outputs."""
    acted = np.array([clip.categories for clip in clips]).T[len(EMOTION_COORDINATES) : 2 * len(EMOTION_COORDINATES)]
    return {category: column for category, column in zip(EMOTION_COORDINATES, acted, strict=True) if column.std() > 0}


def _calibrate_head(
    network: Network, mels: list[np.ndarray], validation_targets: np.ndarray, categories: dict[str, np.ndarray]
) -> FitResult:
    """Scale each output to its target's mean and SD, using held-out speakers for the two dimensions."""
    # Quantization shifts the outputs slightly, so calibrate the quantized network.
    quantized = create_inference_session(_quantize_model(export_onnx(network, mels[0])))
    raw = np.array([quantized.run(None, {"features": mel[None].astype(np.float32)})[0][0, :2] for mel in mels])
    scale = validation_targets.std(axis=0) / raw.std(axis=0).clip(1e-6)
    shift = validation_targets.mean(axis=0) - raw.mean(axis=0) * scale
    output_indexes = [0, 1, *range(-len(categories), 0)]
    scales = torch.tensor([*scale, *(acted.std() for acted in categories.values())]).float()
    shifts = torch.tensor([*shift, *(acted.mean() for acted in categories.values())]).float()
    blend = torch.from_numpy(_blend_categories(list(categories)))
    network.head.weight = nn.Parameter(blend @ (network.head.weight[output_indexes] * scales[:, None]))
    network.head.bias = nn.Parameter(blend @ (network.head.bias[output_indexes] * scales + shifts))
    chosen = {"validation": compute_scores((raw * scale + shift).clip(-1, 1), validation_targets)}  # before the blend
    return FitResult(_quantize_model(export_onnx(network, mels[0])), chosen, list(categories))


def _blend_categories(categories: list[str]) -> np.ndarray:
    """Return the matrix that mixes the categories' coordinates into activation and valence.

    Listeners rate weak acting as neutral, so their votes alone understate the emotion.
    """
    blend = np.eye(2 + len(categories), dtype=np.float32)
    if categories:
        blend[:2] *= 1 - ACTED_SHARE
        blend[:2, 2:] = ACTED_SHARE * np.array([EMOTION_COORDINATES[category] for category in categories]).T
    return blend


def _quantize_model(network: bytes) -> bytes:
    """Quantize to 7-bit weights, whose products cannot overflow on processors without VNNI."""
    logging.disable(logging.WARNING)  # the quantiser advises through the root logger
    try:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "network.onnx")
            model = onnx.load_model_from_string(network)
            quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)
            return path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)
