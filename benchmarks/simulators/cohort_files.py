"""Write a simulated cohort in the layout that `moodline mood` and `moodline demo --cohort` read."""

import csv
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import soundfile

SAMPLE_RATE = 8000
STUDY_START = datetime(2026, 1, 5, 15, tzinfo=UTC)  # A Monday.
COHORT_FILE_NAME = "cohort.csv"
COHORT_COLUMNS = ("participant", "recorded_at", "kind", "device", "file", "hamd", "ymrs")


def write_call(path: Path, samples: np.ndarray) -> None:
    """Write mono samples in [-1, 1] to path as 16-bit audio at SAMPLE_RATE, creating its directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, SAMPLE_RATE, subtype="PCM_16")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a header and rows to path, creating its directory. None becomes an empty cell."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(rows)
