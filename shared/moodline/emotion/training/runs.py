"""A training run: one split of the speakers, one output directory, and the resulting model."""

import hashlib
import json
import shutil
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from moodline.audio.options import DEFAULT_FRONT_END
from moodline.emotion.corpus import Clip, list_speakers
from moodline.emotion.evaluation import evaluate_model
from moodline.emotion.model import EmotionModel, EnsembleMember, ModelCard
from moodline.emotion.training.system import System, write_output_file
from moodline.errors import MoodlineError
from moodline.progress import Progress, ignore_progress

MODEL_FILE = "model.moodline"
TEST_SHARE = 0.2
VALIDATION_SHARE = 0.13


@dataclass(frozen=True)
class Split:
    """The speakers of each partition."""

    train: list[str]
    validation: list[str]
    test: list[str]


def split_speakers(speakers: Sequence[str], seed: int, never_tested: Collection[str] = ()) -> Split:
    """Return a random split. Speakers in never_tested are tested only if too few others exist."""
    if len(speakers) < 3:
        raise MoodlineError(f"Training needs 3 speakers, to train, validate and test on. There are {len(speakers)}.")
    order = np.random.default_rng(seed).permutation(sorted(speakers)).tolist()
    order.sort(key=lambda speaker: speaker in never_tested)
    test_count, validation_count = (max(1, round(share * len(order))) for share in (TEST_SHARE, VALIDATION_SHARE))
    return Split(
        sorted(order[test_count + validation_count :]),
        sorted(order[test_count : test_count + validation_count]),
        sorted(order[:test_count]),
    )


def filter_clips(clips: Sequence[Clip], speakers: Collection[str]) -> list[Clip]:
    """Return the clips of speakers."""
    return [clip for clip in clips if clip.speaker in speakers]


def build_card(system: System, members: list[EnsembleMember], **details: Any) -> ModelCard:
    """Return the card of a model that system trained. details are further fields of the card."""
    return ModelCard(
        system=system.name,
        features=system.features.name,
        front_end=DEFAULT_FRONT_END.version,
        window_frames=system.window_frames,
        members=members,
        **details,
    )


def train_model(
    system: System,
    clips: Sequence[Clip],
    directory: Path,
    seed: int = 0,
    split: Split | None = None,
    progress: Progress = ignore_progress,
) -> EmotionModel:
    """Train, evaluate on the test speakers, and write model.moodline in directory. A second call resumes."""
    split = split or split_speakers(list_speakers(clips), seed)
    training = {"seed": seed, "settings": system.settings, "clips": _hash_clips(clips)}
    _claim_directory(directory, {"system": system.name, **training, "speakers": asdict(split)})
    if (directory / MODEL_FILE).exists():
        return EmotionModel((directory / MODEL_FILE).read_bytes())
    checkpoints = directory / "checkpoints"
    fitted = system.fit(
        filter_clips(clips, split.train), filter_clips(clips, split.validation), seed, checkpoints, progress
    )
    card = build_card(
        system, [EnsembleMember()], speakers=asdict(split), training={**training, "chosen": fitted.chosen}
    )
    card.tones = fitted.categories
    card.evaluation = evaluate_model(
        EmotionModel.from_networks(card, [fitted.network]), filter_clips(clips, split.test), progress
    )
    model = EmotionModel.from_networks(card, [fitted.network])
    write_output_file(directory / MODEL_FILE, model.content)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return model


def _hash_clips(clips: Sequence[Clip]) -> str:
    return hashlib.sha256(
        repr([(clip.speaker, clip.identity, clip.target.tolist()) for clip in clips]).encode()
    ).hexdigest()[:16]


def _claim_directory(directory: Path, run: dict[str, Any]) -> None:
    path = directory / "run.json"
    if not path.exists():
        write_output_file(path, json.dumps(run, indent=1).encode())
    stored_run = json.loads(path.read_text())
    changed = [name for name in run if run[name] != stored_run.get(name)]
    if changed:
        raise MoodlineError(f"{directory} holds a run with other {' and '.join(changed)}. Choose a new directory.")
