"""Rated clips, read from a manifest."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from moodline.audio.prepare import prepare_call
from moodline.emotion import DIMENSIONS
from moodline.progress import Progress, ignore_progress
from moodline.tabular import Row, TableError, normalize_name, read_table

# Where each emotion lies on (activation, valence). Targets made from these are derived, not rated.
EMOTION_COORDINATES = {
    "anger": (0.8, -0.7),
    "disgust": (0.2, -0.6),
    "fear": (0.5, -0.6),
    "happiness": (0.6, 0.8),
    "neutral": (-0.15, 0.0),
    "sadness": (-0.6, -0.6),
    "boredom": (-0.6, -0.3),
}
UNMAPPED_EMOTIONS = {"calm", "surprise"}


@dataclass(frozen=True)
class Clip:
    """A rated clip. `target` is its (activation, valence), and `derived` says that it comes from a category."""

    speaker: str
    samples: np.ndarray
    """Float32 at 8 kHz, at the common speech level."""
    target: np.ndarray
    derived: bool = False
    categories: np.ndarray | None = None
    """Auxiliary targets: the listeners' share of votes for each emotion, then the acted emotion, one-hot."""
    sex: str = ""
    age: float | None = None

    @cached_property
    def identity(self) -> int:
        """A hash of the samples."""
        return zlib.crc32(self.samples.tobytes()) << 32 | len(self.samples)


def stack_targets(clips: Sequence[Clip]) -> np.ndarray:
    """Return the targets as (clips, 2)."""
    return np.array([clip.target for clip in clips])


def list_speakers(clips: Sequence[Clip]) -> list[str]:
    """Return the distinct speakers, sorted."""
    return sorted({clip.speaker for clip in clips})


def read_rated_rows(manifest: Path) -> list[tuple[Row, np.ndarray]]:
    """Return each usable row with its target: its ratings, or else its votes, or else its acted emotion."""
    rows = [(row, _parse_target(row)) for row in read_table(manifest, ["file", "speaker"])]
    first_lines: dict[Path, int] = {}
    for row, _ in rows:
        first_line = first_lines.setdefault(row.resolve_file().resolve(), row.line)
        if first_line != row.line:
            raise row.build_error(f"{row.get_text('file')} is listed on line {first_line} too.")
        row.get_identifier("speaker")  # A speaker with two spellings could be on both sides of a split.
    usable = [(row, target) for row, target in rows if target is not None]
    if not usable:
        raise TableError(f"{manifest} has no clip with a target.")
    return usable


def read_corpus(manifest: Path, speakers: Sequence[str] = (), progress: Progress = ignore_progress) -> list[Clip]:
    """Return the manifest's clips of speakers, or of all. Raise TableError for a row that cannot be used."""
    rows = read_rated_rows(manifest)
    unknown = set(speakers) - {row.get_text("speaker") for row, _ in rows}
    if unknown:
        raise TableError(f"{manifest} has no speaker {', '.join(sorted(unknown))}.")
    rows = [(row, target) for row, target in rows if not speakers or row.get_text("speaker") in speakers]
    clips = []
    for done_count, (row, target) in enumerate(rows, 1):
        with row.resolve_file().open("rb") as file:
            quality, call = prepare_call(file, whole=True)
        if call is None:
            raise row.build_error(f"{row.get_text('file')} is {quality.status}. {quality.message}")
        samples = call.get_samples(*call.segments[0])
        age = row.parse_optional_number("age", 0, 130)
        clips.append(
            Clip(
                row.get_text("speaker"),
                samples,
                target,
                not _is_rated(row),
                _compute_categories(row),
                _parse_sex(row),
                age,
            )
        )
        progress("Reading clips", done_count, len(rows))
    return clips


def _parse_sex(row: Row) -> str:
    sex = row.get("sex").lower()
    return {"f": "female", "m": "male"}.get(sex, sex)


def _is_rated(row: Row) -> bool:
    return any(dimension in row.cells for dimension in DIMENSIONS) or not (
        row.get("emotion") or _parse_votes(row).any()
    )


def _parse_votes(row: Row) -> np.ndarray:
    votes = np.array([row.parse_optional_number(f"votes_{emotion}") or 0 for emotion in EMOTION_COORDINATES])
    return votes / (votes.sum() or 1)


def _parse_target(row: Row) -> np.ndarray | None:
    if _is_rated(row):
        if not all(row.get(dimension) for dimension in DIMENSIONS):
            raise row.build_error("a clip needs both activation and valence, from -1 to 1, or an emotion.")
        return np.array([row.parse_number(dimension, -1, 1) for dimension in DIMENSIONS])
    votes = _parse_votes(row)
    if votes.any():
        return votes @ np.array(list(EMOTION_COORDINATES.values()))
    emotion = normalize_name(row.get("emotion"))
    if emotion in UNMAPPED_EMOTIONS:
        return None
    if emotion not in EMOTION_COORDINATES:
        known_emotions = ", ".join([*EMOTION_COORDINATES, *sorted(UNMAPPED_EMOTIONS)])
        raise row.build_error(f"the emotion {row.get('emotion')!r} is not one of {known_emotions}.")
    return np.array(EMOTION_COORDINATES[emotion])


def _compute_categories(row: Row) -> np.ndarray | None:
    categories = np.r_[
        _parse_votes(row), [emotion == normalize_name(row.get("emotion")) for emotion in EMOTION_COORDINATES]
    ]
    return categories if categories.any() else None
