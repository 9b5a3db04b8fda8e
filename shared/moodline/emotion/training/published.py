"""The training recipe of Khorram et al. 2018: a network for each dimension, chosen from a grid by validation CCC."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from moodline.emotion import DIMENSIONS
from moodline.emotion.corpus import Clip, stack_targets
from moodline.emotion.metrics import compute_ccc
from moodline.emotion.training.networks import FFNN, ConvPool
from moodline.emotion.training.system import FitResult
from moodline.emotion.training.torch_support import (
    choose_device,
    export_onnx,
    load_checkpoint,
    save_checkpoint,
    seed_generators,
)
from moodline.features.sets import EGEMAPS, LOG_MEL, FeatureSet
from moodline.progress import Progress

BATCH_SIZE = 64
LEARNING_RATE = 1e-4
GridPoint = tuple[int, ...]


class DimensionNetworks(nn.Module):
    """The standardization and both dimensions' networks, as one network to export."""

    def __init__(self, centre: Tensor, spread: Tensor, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.centre = centre
        self.spread = spread
        self.networks = nn.ModuleList(networks)

    def forward(self, features: Tensor) -> Tensor:
        """Return (1, 2) from (1, frames, values)."""
        return torch.stack([network([(features[0] - self.centre) / self.spread]) for network in self.networks], 1)


@dataclass(frozen=True)
class _Split:
    features: list[Tensor]
    targets: Tensor


@dataclass(frozen=True)
class PublishedSystem:
    """A system that searches a grid of network sizes for each dimension."""

    name: ClassVar[str]
    features: ClassVar[FeatureSet]
    architecture: ClassVar[type[nn.Module]]
    window_frames: ClassVar[int | None] = None

    grid: Sequence[GridPoint]
    epochs: int
    feature_cache: dict[int, Tensor] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        """The grid and the number of epochs, for the model's card."""
        return {"grid": [list(point) for point in self.grid], "epochs": self.epochs}

    def fit(
        self, train: Sequence[Clip], validation: Sequence[Clip], seed: int, directory: Path, progress: Progress
    ) -> FitResult:
        """Train every grid point, and keep each dimension's best network on validation."""
        for done_count, clip in enumerate((*train, *validation), 1):
            if clip.identity not in self.feature_cache:
                self.feature_cache[clip.identity] = torch.from_numpy(self.features(clip.samples))
                progress("Measuring features", done_count, len(train) + len(validation))
        frames = torch.cat([self.feature_cache[clip.identity] for clip in train])
        centre = frames.mean(0)
        spread = frames.std(0)
        spread[spread == 0] = torch.inf
        splits = [
            _Split(
                [((self.feature_cache[clip.identity] - centre) / spread).to(choose_device()) for clip in clips],
                torch.tensor(stack_targets(clips)).float().to(choose_device()),
            )
            for clips in (train, validation)
        ]
        best: dict[str, dict[str, Any]] = {}
        done_count = 0
        total = len(DIMENSIONS) * len(self.grid) * self.epochs
        for (column, dimension), point in product(enumerate(DIMENSIONS), self.grid):
            checkpoint = directory / f"{dimension}-{'x'.join(map(str, point))}.pt"
            for epochs, best_epoch in self._train_network(point, column, splits[0], splits[1], seed, checkpoint):
                progress("Training", done_count + epochs, total)
                if dimension not in best or best_epoch["ccc"] > best[dimension]["ccc"]:
                    best[dimension] = {**best_epoch, "point": list(point)}
            done_count += self.epochs
        networks = [self.architecture(len(centre), *best[dimension]["point"]) for dimension in DIMENSIONS]
        for network, dimension in zip(networks, DIMENSIONS, strict=True):
            network.load_state_dict(best[dimension].pop("weights"))
        return FitResult(
            export_onnx(DimensionNetworks(centre, spread, networks), self.feature_cache[train[0].identity].numpy()),
            best,
        )

    def _train_network(
        self, point: GridPoint, column: int, train: _Split, validation: _Split, seed: int, checkpoint: Path
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield, after each epoch, the number of finished epochs and the best of them."""
        seed_generators(seed, column, *point)
        network = self.architecture(train.features[0].shape[1], *point).to(choose_device())
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
        done_count = 0
        best_epoch: dict[str, Any] = {"ccc": -np.inf}
        state = load_checkpoint(checkpoint)
        if state:
            network.load_state_dict(state["network"])
            optimiser.load_state_dict(state["optimiser"])
            done_count = state["epochs"]
            best_epoch = state["leader"]
            yield done_count, best_epoch
        for epoch in range(done_count + 1, self.epochs + 1):
            order = seed_generators(seed, column, *point, epoch).permutation(len(train.features))
            for batch in np.split(order, range(BATCH_SIZE, len(order), BATCH_SIZE)):
                error = network([train.features[index] for index in batch]) - train.targets[batch, column]
                optimiser.zero_grad()
                (error.square().mean() + 1e-12).sqrt().backward()
                optimiser.step()
            with torch.no_grad():
                starts = range(0, len(validation.features), BATCH_SIZE)
                predicted = torch.cat([network(validation.features[start : start + BATCH_SIZE]) for start in starts])
            score = compute_ccc(predicted.cpu().numpy(), validation.targets[:, column].cpu().numpy())
            if score > best_epoch["ccc"]:
                best_epoch = {"ccc": score, "epoch": epoch, "weights": copy.deepcopy(network.state_dict())}
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            save_checkpoint(checkpoint, {**state, "epochs": epoch, "leader": best_epoch})
            yield epoch, best_epoch


@dataclass(frozen=True)
class FFNNSystem(PublishedSystem):
    """The system `ffnn`."""

    name = "ffnn"
    features = EGEMAPS
    architecture = FFNN

    grid: Sequence[GridPoint] = tuple(product((2, 4, 8), (200, 400, 800)))
    epochs: int = 100


@dataclass(frozen=True)
class ConvPoolSystem(PublishedSystem):
    """The system `conv-pool`."""

    name = "conv-pool"
    features = LOG_MEL
    architecture = ConvPool

    grid: Sequence[GridPoint] = tuple(product((2, 3), (200, 400), (4, 8)))
    epochs: int = 15
