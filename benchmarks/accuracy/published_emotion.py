"""Repeat the 5 x 6 cross-validation of Khorram et al. 2018 at a size that takes under an hour on two cores.

An interrupted run resumes from its completed folds.
"""

from pathlib import Path

from benchmarks.output import RUNS_DIRECTORY
from moodline.emotion.corpus import read_corpus
from moodline.emotion.training.augmentation import read_noises
from moodline.emotion.training.cross_validation import run_cross_validation
from moodline.emotion.training.default import DefaultSystem, Recipe
from moodline.emotion.training.published import ConvPoolSystem, FFNNSystem
from moodline.emotion.training.report import write_report
from moodline.emotion.training.system import System

SPEAKER_COUNT = 12  # The same as in the paper.
OUTPUT_DIRECTORY = RUNS_DIRECTORY / "cross-validation"


def run_benchmark(data_directory: Path) -> None:
    """Cross-validate the two published systems and the default one on CREMA-D, and print the report."""
    corpus_directory = data_directory / "crema-d"
    speakers = sorted(path.name for path in corpus_directory.iterdir() if path.is_dir())
    all_clips = read_corpus(corpus_directory / "manifest.csv", speakers[:SPEAKER_COUNT])
    # One bit of each clip's hash selects a reproducible random half.
    clips = [clip for clip in all_clips if clip.identity >> 32 & 1]
    noises = read_noises(sorted(data_directory.glob("noise/*/1-*")))
    systems: list[System] = [
        FFNNSystem(grid=[(2, 200)]),
        ConvPoolSystem(grid=[(2, 200, 4)]),
        DefaultSystem(Recipe(epochs=1, views=3), noises),
    ]
    results = [run_cross_validation(system, clips, OUTPUT_DIRECTORY / system.name) for system in systems]
    write_report(results, OUTPUT_DIRECTORY)
    print((OUTPUT_DIRECTORY / "report.md").read_text())
