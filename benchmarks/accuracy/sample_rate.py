"""Measure the detection and false detection of an incorrect sample rate, on unseen speakers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soxr

from benchmarks.corpora import read_samples
from benchmarks.output import print_table
from moodline import Analysis, analyze
from moodline.audio import RATE
from moodline.audio.encode import encode_audio
from moodline.audio.status import Status
from moodline.tabular import read_table
from scripts.training.corpora import NATURAL_TEST_SPEAKERS

CORPORA = ("harper-valley", "calls", "emodb", "ravdess")
TRUE_RATE = 16_000
INCORRECT_RATES = (TRUE_RATE // 2, TRUE_RATE * 2)
MAX_CALL_SAMPLES = 24 * RATE
TARGET_CALL_COUNT = 60


def run_benchmark(data_directory: Path) -> None:
    """Print how many calls of each corpus are flagged at the true rate, and how many are scored at an incorrect one."""
    rows = []
    for corpus in CORPORA:
        calls = [soxr.resample(call, RATE, TRUE_RATE) for call in load_calls(data_directory, corpus)]
        flagged_count = sum(analysis.status is Status.WRONG_SPEED for analysis in _analyze_calls(calls, TRUE_RATE))
        scored_counts = []
        for declared_rate in INCORRECT_RATES:
            analyses = _analyze_calls(calls, declared_rate)
            scored_counts.append(sum(analysis.activation is not None for analysis in analyses))
        rows.append([corpus, len(calls), flagged_count, *scored_counts])
    print_table(["Corpus", "Calls", "Flagged at the true rate", "Scored at half the rate", "Scored at twice"], rows)


def load_calls(data_directory: Path, corpus: str) -> Iterator[np.ndarray]:
    """Yield 8 kHz calls, each with one speaker and one speaking style.

    The `calls` corpus yields each whole channel. The others yield about TARGET_CALL_COUNT calls of up to 24 s.
    """
    corpus_directory = data_directory / corpus
    if corpus == "calls":
        for path in sorted(corpus_directory.glob("*.flac")):
            yield from read_samples(path).T
        return
    is_natural = corpus == "harper-valley"
    table_path = corpus_directory / ("turns.csv" if is_natural else "manifest.csv")
    group_column = "file" if is_natural else "emotion"
    paths_by_group: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for row in read_table(table_path, ["file"]):
        if not is_natural or row.get("speaker") in NATURAL_TEST_SPEAKERS:
            paths_by_group[row.get("speaker"), row.get(group_column)].append(row.resolve_file())
    stride = max(1, len(paths_by_group) // TARGET_CALL_COUNT)
    for paths in list(paths_by_group.values())[::stride]:
        clips = [read_samples(path) for path in dict.fromkeys(paths)]
        yield np.concatenate(clips)[:MAX_CALL_SAMPLES]


def _analyze_calls(calls: Sequence[np.ndarray], declared_rate: int) -> list[Analysis]:
    """Analyse each call as a WAV file whose header states declared_rate."""
    return [analyze(encode_audio(call, rate=declared_rate)) for call in calls]
