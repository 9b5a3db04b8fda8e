"""Reads the training corpora, and names the speakers of each partition."""

import csv
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile

from moodline.audio import RATE

NATURAL_TEST_SPEAKERS = ("28", "45", "46", "47", "48", "53")
NATURAL_VALIDATION_SPEAKERS = ("09", "29", "59")
MIN_TURN_RMS = 1e-3
# CREMA-D names each of its 12 sentences with a code in the file name.
SYLLABLES_BY_SENTENCE = {
    "DFA": 6,
    "IEO": 6,
    "IOM": 8,
    "ITH": 10,
    "ITS": 7,
    "IWL": 8,
    "IWW": 8,
    "MTI": 9,
    "TAI": 7,
    "TIE": 8,
    "TSI": 5,
    "WSI": 9,
}
# The frequent words of Harper Valley on which the spelling rule is wrong.
SYLLABLES_BY_WORD = {
    "everything": 3,
    "garcia": 3,
    "going": 2,
    "hundred": 2,
    "mhm": 2,
    "ninety": 2,
    "pm": 2,
    "replacement": 3,
    "that'll": 2,
    "wednesday": 2,
}


@dataclass(frozen=True)
class Utterance:
    """Hold one clip or turn, as float32 samples at 8 kHz."""

    speaker: str
    samples: np.ndarray
    syllable_count: int


def count_syllables(transcript: str) -> int:
    """Return the number of syllables in lower-case English text, estimated from its spelling."""
    syllable_count = 0
    for word in re.findall(r"[a-z']+", transcript):
        stem = re.sub(
            r"(?<=[^aeiouy])(?<![^aeiouyl]l)e(?:'ll|'s)?$|(?<=[^aeiouytd])ed$|(?<=[^aeiouycgsh])es$", "", word
        )
        syllable_count += SYLLABLES_BY_WORD.get(word, max(1, len(re.findall(r"[aeiouy]+", stem))))
    return syllable_count


def has_aligned_transcript(file_name: str) -> bool:
    """Return whether a Harper Valley file is a caller's. Most agents' turns are cut away from the words they list."""
    return "-caller." in file_name


def read_acted_utterances(data_directory: Path, speakers: list[str]) -> list[Utterance]:
    """Return the CREMA-D clips of speakers, in the manifest's order."""
    directory = data_directory / "crema-d"
    return [
        Utterance(
            row["speaker"], _read_samples(directory / row["file"]), SYLLABLES_BY_SENTENCE[row["file"].split("_")[1]]
        )
        for row in _read_rows(directory / "manifest.csv")
        if row["speaker"] in speakers
    ]


def read_natural_utterances(data_directory: Path) -> list[Utterance]:
    """Return the training speakers' Harper Valley turns that match their transcripts."""
    directory = data_directory / "harper-valley"
    utterances = []
    for row in _read_rows(directory / "turns.csv"):
        is_held_out = row["speaker"] in NATURAL_TEST_SPEAKERS + NATURAL_VALIDATION_SPEAKERS
        if is_held_out or not has_aligned_transcript(row["file"]):
            continue
        span = slice(int(float(row["start_s"]) * RATE), int(float(row["end_s"]) * RATE))
        samples = _read_samples(directory / row["file"])[span]
        if samples.std() > MIN_TURN_RMS:
            utterances.append(Utterance(row["speaker"], samples, count_syllables(row["transcript"])))
    return utterances


def read_training_noise(data_directory: Path) -> np.ndarray:
    """Return the training half of the noise corpus, concatenated, with each sound at unit RMS."""
    sounds = [_read_samples(path) for path in sorted(data_directory.glob("noise/*/1-*"))]
    return np.concatenate([sound / sound.std() for sound in sounds])


def _read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@lru_cache(maxsize=1)
def _read_samples(path: Path) -> np.ndarray:
    return soundfile.read(path, dtype="float32")[0]
