"""Read the evaluation corpora, and build calls from their clips."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

from moodline.audio import RATE
from moodline.tabular import Row, read_table

# The front end's constants were tuned on these EmoDB speakers, so it is evaluated on the other six.
TUNING_SPEAKERS = {"03", "08", "09", "10"}
PAUSE_RANGE_S = (0.2, 2.5)


def read_samples(path: Path) -> np.ndarray:
    """Return a file's float64 samples, of shape (sample_count,) or (sample_count, channel_count)."""
    samples, _ = soundfile.read(path)
    return samples


def read_emodb_test_rows(data_directory: Path) -> list[Row]:
    """Return the rows of EmoDB's manifest, except those of TUNING_SPEAKERS."""
    rows = read_table(data_directory / "emodb/manifest.csv", ["file"])
    return [row for row in rows if row.get("speaker") not in TUNING_SPEAKERS]


def sample_speaker_clips(rows: Sequence[Row], speaker: str, clip_count: int, rng: np.random.Generator) -> list[Path]:
    """Draw clip_count of speaker's files from manifest rows, without replacement."""
    clip_paths = [row.resolve_file() for row in rows if row.get("speaker") == speaker]
    indices = rng.choice(len(clip_paths), clip_count, replace=False)
    return [clip_paths[index] for index in indices]


def generate_room_noise(sample_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return low-pass filtered Gaussian noise with unit RMS."""
    noise = lfilter([1], [1, -0.8], rng.standard_normal(sample_count))
    return noise / noise.std()


def normalize_peak(samples: np.ndarray) -> np.ndarray:
    """Return samples scaled to a peak magnitude of 1."""
    return samples / np.abs(samples).max()


def build_spliced_call(clip_paths: Sequence[Path], rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return the clips concatenated with a random pause before each, and their RMS without the pauses."""
    clips = [read_samples(path) for path in clip_paths]
    chunks = []
    for clip in clips:
        pause_s = rng.uniform(*PAUSE_RANGE_S)
        chunks += [np.zeros(int(RATE * pause_s)), clip]
    speech_rms = float(np.concatenate(clips).std())
    return np.concatenate(chunks), speech_rms


def build_continuous_speech(data_directory: Path, duration_s: int) -> np.ndarray:
    """Return duration_s of the EmoDB test speakers' speech at 8 kHz. It repeats after about 15 minutes."""
    clips = [read_samples(row.resolve_file()) for row in read_emodb_test_rows(data_directory)]
    samples = np.resize(np.concatenate(clips), duration_s * RATE)
    return samples.astype(np.float32) / 2
