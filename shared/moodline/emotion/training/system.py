"""The interface of a trainable system."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from moodline.emotion.corpus import Clip
from moodline.features.sets import FeatureSet
from moodline.files import write_atomically
from moodline.progress import Progress


@dataclass(frozen=True)
class FitResult:
    """The result of a system's training."""

    network: bytes
    """ONNX, from (1, frames, values) features to activation, valence and each of `categories`."""
    chosen: dict[str, Any]
    """What was selected on the validation speakers."""
    categories: list[str] = field(default_factory=list)


class System(Protocol):
    """A method of training an emotion model."""

    name: ClassVar[str]
    features: ClassVar[FeatureSet]
    window_frames: ClassVar[int | None]

    @property
    def settings(self) -> dict[str, Any]:
        """The hyperparameters, for the model's card."""
        ...

    def fit(
        self, train: Sequence[Clip], validation: Sequence[Clip], seed: int, directory: Path, progress: Progress
    ) -> FitResult:
        """Train, keeping checkpoints in directory. A second call with the same arguments resumes from them."""


def write_output_file(path: Path, content: bytes) -> None:
    """Write content to path atomically, creating its directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path, 0o644) as file:
        file.write(content)
