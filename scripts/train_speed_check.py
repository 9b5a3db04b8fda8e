"""Fit the classifier of `moodline.audio.speed_check`: `python -m scripts.train_speed_check DATA_DIRECTORY`.

The training data is CREMA-D and Harper Valley without NATURAL_TEST_SPEAKERS, augmented with simulated channels.
"""

import io
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from sklearn.neural_network import MLPClassifier

from moodline.audio import RATE
from moodline.audio.encode import encode_audio
from moodline.audio.prepare import extract_speech
from moodline.audio.speed_check import (
    MIN_PROBABILITY,
    WEIGHTS_PATH,
    Speed,
    compute_speed_probabilities,
    extract_patches,
)
from moodline.emotion.training.augmentation import augment_audio, read_noises
from moodline.tabular import read_table
from scripts.training.corpora import NATURAL_TEST_SPEAKERS

SPEED_FACTOR_RANGES = {Speed.NORMAL: (0.93, 1.1), Speed.SLOW: (0.47, 0.53), Speed.FAST: (1.9, 2.2)}
MAX_EXAMPLE_S = 24
PEAK_LEVEL = 0.7
PATCHES_PER_EXAMPLE = 40
EPOCH_COUNT = 8
MAX_FILES_PER_SPEAKER = 12
VALIDATION_SPEAKER_MODULUS = 5  # Speakers whose id is a multiple of this are held out.
REPORTED_QUANTILES = (0, 0.01, 0.05, 0.5, 0.99, 1)


@dataclass(frozen=True)
class SpeechGroup:
    """Hold the files of one speaker in one speaking style."""

    speaker_id: int
    paths: list[Path]


@dataclass(frozen=True)
class Example:
    """Hold PATCHES_PER_EXAMPLE feature patches of one call at one playback speed."""

    speaker_id: int
    speed: Speed
    patches: np.ndarray


def list_speech_groups(data_directory: Path) -> list[SpeechGroup]:
    """Return a group for each CREMA-D speaker and emotion, then one for each Harper Valley training recording."""
    acted_paths: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for row in read_table(data_directory / "crema-d/manifest.csv", ["file", "speaker", "emotion"]):
        acted_paths[row.get_text("speaker"), row.get_text("emotion")].append(row.resolve_file())
    groups = [SpeechGroup(int(speaker), paths) for (speaker, _), paths in acted_paths.items()]

    natural_paths: dict[str, list[Path]] = defaultdict(list)
    for row in read_table(data_directory / "harper-valley/turns.csv", ["file", "speaker"]):
        if row.get_text("speaker") not in NATURAL_TEST_SPEAKERS:
            natural_paths[row.get_text("speaker")].append(row.resolve_file())
    for speaker, paths in natural_paths.items():
        unique_paths = list(dict.fromkeys(paths))
        groups += [SpeechGroup(int(speaker), [path]) for path in unique_paths[:MAX_FILES_PER_SPEAKER]]
    return groups


def extract_examples(group: SpeechGroup, noises: list[np.ndarray], seed: int) -> list[Example]:
    """Return examples of group's speech at each speed, both clean and augmented. Normal speed is drawn twice."""
    rng = np.random.default_rng(seed)
    clips = [soundfile.read(path, dtype="float32")[0] for path in group.paths]
    clean_samples = np.concatenate(clips)[: MAX_EXAMPLE_S * RATE]
    examples = []
    for samples in (clean_samples, augment_audio(clean_samples, rng, noises)):
        content = encode_audio(samples / np.abs(samples).max() * PEAK_LEVEL)
        _, call = extract_speech(io.BytesIO(content))
        if call is None:
            continue
        for speed in (Speed.NORMAL, *Speed):
            speed_factor = rng.uniform(*SPEED_FACTOR_RANGES[speed])
            resampled = soxr.resample(call.samples.astype(np.float32), RATE * speed_factor, RATE)
            speech_spans = (call.speech / speed_factor).astype(int)
            patches = extract_patches(resampled, speech_spans)
            if patches is not None:
                examples.append(Example(group.speaker_id, speed, rng.permutation(patches)[:PATCHES_PER_EXAMPLE]))
    return examples


def fit_classifier(examples: list[Example]) -> MLPClassifier:
    """Return a multilayer perceptron that predicts the speed from a single patch."""
    features = np.concatenate([example.patches for example in examples])
    labels = np.repeat([example.speed for example in examples], PATCHES_PER_EXAMPLE)
    classifier = MLPClassifier((128, 64), alpha=0.01, batch_size=256, random_state=0)
    for _ in range(EPOCH_COUNT):
        classifier.partial_fit(features, labels, classes=list(Speed))
    return classifier


def write_weights(classifier: MLPClassifier) -> None:
    """Write one float16 matrix per layer to WEIGHTS_PATH, with the bias as its last row."""
    layers = zip(classifier.coefs_, classifier.intercepts_, strict=True)
    matrices = [np.vstack([weights, bias]).astype(np.float16) for weights, bias in layers]
    np.savez(WEIGHTS_PATH, *matrices)


def print_validation(examples: list[Example]) -> None:
    """Print for each speed how many examples the weights in WEIGHTS_PATH flag, and the quantiles of their scores."""
    for speed in Speed:
        probabilities = [compute_speed_probabilities(example.patches) for example in examples if example.speed is speed]
        scores = np.delete(probabilities, Speed.NORMAL, axis=1).max(axis=1)
        flagged_count = np.count_nonzero(scores >= MIN_PROBABILITY)
        quantiles = np.quantile(scores, REPORTED_QUANTILES).round(2)
        print(f"{speed.name}: {flagged_count} of {len(scores)} flagged; quantiles {quantiles}")


def main() -> None:
    """Train the classifier on the corpora in the directory that the command line names, and save its weights."""
    data_directory = Path(sys.argv[1])
    noise_paths = sorted(data_directory.glob("noise/*/1-*"))
    noises = read_noises(noise_paths[::4])
    train_examples: list[Example] = []
    validation_examples: list[Example] = []
    for seed, group in enumerate(list_speech_groups(data_directory)):
        is_validation = group.speaker_id % VALIDATION_SPEAKER_MODULUS == 0
        partition = validation_examples if is_validation else train_examples
        partition.extend(extract_examples(group, noises, seed))
    write_weights(fit_classifier(train_examples))
    print_validation(validation_examples)


if __name__ == "__main__":
    main()
