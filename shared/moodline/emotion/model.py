"""An emotion model: a zip of a JSON card and ONNX networks. Loading one runs no code from it."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnxruntime import InferenceSession
from pydantic import BaseModel, Field, ValidationError

from moodline.emotion import DIMENSIONS
from moodline.emotion.segments import CallEmotion, Segment, Spread
from moodline.errors import MoodlineError
from moodline.features.sets import FEATURE_SETS, FeatureSet
from moodline.runtime import create_inference_session

DEFAULT_MODEL = Path(__file__).with_name("default.moodline")
MAX_BYTES = 1 << 30
VOICED_SHARE = 10**-2.5  # frames within 25 dB of the segment's level
MARGIN_FRAMES = 20


class ModelError(MoodlineError):
    """A model file is invalid, or its networks fail."""


class EnsembleMember(BaseModel):
    """One network of a model."""

    test_speakers: list[str] = []
    """Speakers whom this network was neither trained nor chosen on, in a cross-validated ensemble."""


class ModelCard(BaseModel):
    """A model's description. Its fields are the keys of card.json."""

    format: Literal[1] = 1
    system: str
    features: str
    front_end: str
    window_frames: int | None = Field(None, ge=100)
    """Longer segments are scored in equal parts of at most this length."""
    tones: list[str] = []
    """The emotion categories whose probabilities, from 0 to 1, follow activation and valence in the output."""
    members: list[EnsembleMember] = Field(min_length=1, max_length=100)
    speakers: dict[str, list[str]] = {}
    training: dict[str, Any] = {}
    evaluation: dict[str, Any] = {}


class EmotionModel:
    """A loaded model. `features(samples)` gives its input from float32 samples at 8 kHz."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise ModelError("The model unpacks to more than 1 GiB.")
                self.card = ModelCard.model_validate_json(archive.read("card.json"))
                self.networks = [archive.read(f"{index}.onnx") for index in range(len(self.card.members))]
        except (zipfile.BadZipFile, KeyError, ValidationError) as error:
            raise ModelError("This is not a Moodline emotion model, or it is damaged.") from error
        if self.card.features not in FEATURE_SETS:
            raise ModelError(f"The model reads {self.card.features}, which this version of Moodline does not have.")
        self.features: FeatureSet = FEATURE_SETS[self.card.features]
        # The version covers only what affects a prediction, so a new evaluation does not change it.
        digest = hashlib.sha256(f"{self.card.features}/{self.card.window_frames}/{self.card.tones}".encode())
        for network in self.networks:
            digest.update(network)
        self.version = digest.hexdigest()[:16]

    @classmethod
    def from_networks(cls, card: ModelCard, networks: Sequence[bytes]) -> EmotionModel:
        """Return a model of card and its serialized ONNX networks."""
        content = io.BytesIO()
        entries = {"card.json": json.dumps(card.model_dump(), indent=1).encode()}
        entries |= {f"{index}.onnx": network for index, network in enumerate(networks)}
        with zipfile.ZipFile(content, "w") as archive:
            for name, data in entries.items():
                # No timestamp, so the file is reproducible.
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return cls(content.getvalue())

    @cached_property
    def _sessions(self) -> list[InferenceSession]:
        try:
            for network in self.networks:
                _require_self_contained(onnx.load_model_from_string(network))
            return [create_inference_session(network) for network in self.networks]
        except ModelError:
            raise
        except Exception as error:  # protobuf and ONNX Runtime share no narrower base
            raise ModelError("A network in the model is damaged.") from error

    def _predict_windows(self, features: np.ndarray, speaker: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the outputs for each window of a segment, and each window's share of its voiced frames."""
        members = zip(self._sessions, self.card.members, strict=True)
        sessions = [network for network, member in members if speaker in member.test_speakers] or self._sessions
        windows, shares = split_windows(features, self.card.window_frames)
        try:
            window_outputs = [
                [session.run(None, {"features": window[None].astype(np.float32)})[0][0] for session in sessions]
                for window in windows
            ]
        except Exception as error:
            raise ModelError(f"The model cannot read {self.card.features}.") from error
        outputs = np.array(window_outputs, np.float64)
        if outputs.shape != (len(windows), len(sessions), 2 + len(self.card.tones)) or not np.isfinite(outputs).all():
            raise ModelError("The model's output is not finite, or does not have the shape that its card declares.")
        return outputs.clip([-1, -1] + [0] * len(self.card.tones), 1).mean(axis=1), shares

    def predict(self, features: np.ndarray, speaker: str | None = None) -> np.ndarray:
        """Predict the emotion of one segment.

        Args:
            features: The segment's (frames, values) features, from `model.features(samples)`.
            speaker: If an ensemble was cross-validated on this speaker, only the networks that were tested on them run.

        Returns:
            An array of shape (2,): activation and valence, each from -1 to 1.

        Raises:
            ModelError: If the model cannot read the features.

        Example:
            >>> model = load_model()
            >>> activation, valence = model.predict(model.features(samples))  # float32 at 8 kHz
        """
        outputs, shares = self._predict_windows(features, speaker)
        return (outputs[:, :2] * shares[:, None]).sum(axis=0)

    def find_training_speakers(self, speakers: set[str]) -> set[str]:
        """Return those of speakers on whom the model was trained or validated."""
        training_speakers = {
            speaker for role in ("train", "validation") for speaker in self.card.speakers.get(role, ())
        }
        return speakers & training_speakers.difference(*(member.test_speakers for member in self.card.members))

    def score_call(self, spans_s: Iterable[Sequence[float]], features: Iterable[np.ndarray]) -> CallEmotion:
        """Return a call's emotion, from each segment's (start, end) in seconds and its features."""
        segments = []
        rows = []
        durations_s = []
        for (start, end), values in zip(spans_s, features, strict=True):
            outputs, shares = self._predict_windows(values)
            segments.append(Segment(start, end, *(outputs[:, :2] * shares[:, None]).sum(axis=0).tolist()))
            rows.append(outputs)
            durations_s.append(shares * (end - start))
        columns = np.concatenate(rows).T
        weights = np.concatenate(durations_s)
        names = (*DIMENSIONS, *self.card.tones)
        return CallEmotion(
            segments, {name: Spread.from_values(column, weights) for name, column in zip(names, columns, strict=True)}
        )


def split_windows(features: np.ndarray, max_frames: int | None) -> tuple[list[np.ndarray], np.ndarray]:
    """Split a segment of log10 powers into equal windows of at most max_frames, trimming silent ends.

    Return the windows, and each one's share of the voiced frames.
    """
    if max_frames is None or len(features) <= max_frames:
        return [features], np.ones(1)
    power = 10.0 ** features.astype(np.float32).max(axis=1).astype(np.float64)
    voiced = power >= VOICED_SHARE * (power**2).sum() / power.sum()
    first, last = np.flatnonzero(voiced)[[0, -1]]
    voiced_range = slice(max(0, first - MARGIN_FRAMES), last + 1 + MARGIN_FRAMES)
    count = -(-len(voiced[voiced_range]) // max_frames)
    shares = np.array([window.sum() for window in np.array_split(voiced[voiced_range], count)]) / voiced.sum()
    return np.array_split(features[voiced_range], count), shares


def _require_self_contained(network: onnx.ModelProto) -> None:
    """Raise ModelError if network refers to a file or has control flow, which ONNX allows."""
    attributes = [attribute for node in network.graph.node for attribute in node.attribute]
    tensors = [*network.graph.initializer, *(attribute.t for attribute in attributes)]
    has_subgraph = any(attribute.HasField("g") or attribute.HasField("sparse_tensor") for attribute in attributes)
    if (
        has_subgraph
        or network.functions
        or network.graph.sparse_initializer
        or any(tensor.external_data for tensor in tensors)
    ):
        raise ModelError("The model refers to outside files or holds control flow, which Moodline does not run.")


def load_model(path: Path | str | None = None) -> EmotionModel:
    """Load an emotion model. No code in the file is run.

    Args:
        path: A `.moodline` file of at most 1 GiB. The default is the shipped model.

    Returns:
        The model, which is cached until the file changes.

    Raises:
        ModelError: If the file cannot be read or is not a valid model.

    Example:
        >>> from moodline.emotion.model import load_model
        >>> call = moodline.analyze("call.m4a", model=load_model("runs/train/model.moodline"))
    """
    path = Path(path or DEFAULT_MODEL)
    try:
        status = path.stat()
        if status.st_size > MAX_BYTES:
            raise ModelError(f"{path} is larger than 1 GiB.")
        return _load_cached_model(path.resolve(), status.st_mtime_ns)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}.") from error


@cache
def _load_cached_model(path: Path, modified_ns: int) -> EmotionModel:
    return EmotionModel(path.read_bytes())
