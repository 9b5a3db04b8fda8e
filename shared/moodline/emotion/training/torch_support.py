"""What the systems that train with torch share: the device, seeds, checkpoints and the export."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from moodline.emotion.training.system import write_output_file


def choose_device() -> torch.device:
    """Return the GPU, in deterministic mode, or else the CPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cudnn.deterministic = True
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")


def seed_generators(*keys: int) -> np.random.Generator:
    """Seed torch from keys, and return a generator. Seeding each epoch makes a resumed run reproducible."""
    rng = np.random.default_rng(keys)
    torch.manual_seed(rng.integers(1 << 62))
    return rng


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """Write state to path atomically."""
    content = io.BytesIO()
    torch.save(state, content)
    write_output_file(path, content.getvalue())


def load_checkpoint(path: Path) -> dict[str, Any] | None:
    """Return the state in path, or None if there is no such file."""
    return torch.load(path, choose_device(), weights_only=True) if path.exists() else None


def export_onnx(network: torch.nn.Module, example: np.ndarray) -> bytes:
    """Return network as ONNX, traced on a (frames, values) example."""
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs no further dependency
        torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(example[None].astype(np.float32)),),
            content,  # type: ignore[arg-type]
            input_names=["features"],
            output_names=["emotion"],
            dynamic_axes={"features": {1: "frames"}},
            opset_version=20,
            dynamo=False,
        )
    return content.getvalue()
