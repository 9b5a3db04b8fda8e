"""Adapt the shipped emotion model on 16 RAVDESS speakers, and evaluate it on the other 8.

The ratings are simulated, and the adapted models are discarded.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.output import TableRow, print_table
from moodline.emotion import DIMENSIONS
from moodline.emotion.corpus import Clip, list_speakers, read_corpus
from moodline.emotion.evaluation import evaluate_model
from moodline.emotion.model import load_model
from moodline.emotion.ratings import compute_target
from moodline.emotion.training import runs
from moodline.emotion.training.adapted import AdaptedSystem

RATER_COUNT = 3
RATING_NOISE_SD = 1
FOLD_COUNT = 3


def run_benchmark(data_directory: Path) -> None:
    """Print the CCC and PCC of the shipped and the adapted model for each fold of speakers."""
    rng = np.random.default_rng(0)
    clips = [_simulate_ratings(clip, rng) for clip in read_corpus(data_directory / "ravdess/manifest.csv")]
    speakers = list_speakers(clips)
    folds = np.split(rng.permutation(speakers), FOLD_COUNT)
    rows: list[TableRow] = []
    for fold_number, fold in enumerate(folds, start=1):
        test_speakers = sorted(fold.tolist())
        train_speakers = sorted(set(speakers) - set(test_speakers))
        split = runs.Split(train=train_speakers, validation=[], test=test_speakers)
        with tempfile.TemporaryDirectory() as directory:
            adapted_model = runs.train_model(AdaptedSystem(), clips, Path(directory), split=split)
        test_clips = runs.filter_clips(clips, test_speakers)
        for name, model in {"shipped": load_model(), "adapted": adapted_model}.items():
            scores = evaluate_model(model, test_clips)["all"]
            cells = [scores[dimension][metric] for metric in ("ccc", "pcc") for dimension in DIMENSIONS]
            rows.append([fold_number, name, *cells])
    print_table(["Third of the speakers", "Model", "Activation CCC", "Valence CCC", "Their PCC", ""], rows)


def _simulate_ratings(clip: Clip, rng: np.random.Generator) -> Clip:
    """Return clip with a target computed from noisy integer ratings of its original target, on the 1 to 9 scale."""
    true_rating = 5 + 4 * clip.target
    noisy_ratings = rng.normal(true_rating, RATING_NOISE_SD, (RATER_COUNT, len(DIMENSIONS)))
    ratings = noisy_ratings.round().clip(1, 9)
    return replace(clip, target=compute_target(ratings.tolist()))
