"""Measure how far silence before the speech moves a call's emotion and prosody."""

from pathlib import Path

import numpy as np

from benchmarks.accuracy.sample_rate import load_calls
from benchmarks.output import print_table
from moodline import analyze
from moodline.audio import RATE
from moodline.audio.encode import encode_audio

CORPORA = ("harper-valley", "calls", "emodb", "ravdess")
CALLS_PER_CORPUS = 12
SILENCE_DURATIONS_S = (0.013, 2.77, 31.004, 300)
NOISE_FLOOR_DB = -55


def run_benchmark(data_directory: Path) -> None:
    """Print each corpus's largest change over SILENCE_DURATIONS_S of digital silence and of a noise floor.

    A call with too little speech for a result is left out.
    """
    rng = np.random.default_rng(0)
    rows = []
    for corpus in CORPORA:
        calls = list(load_calls(data_directory, corpus))
        changes = []
        for call in calls[:: len(calls) // CALLS_PER_CORPUS]:
            expected = _measure_call(call)
            if np.isnan(expected).any():
                continue
            for duration_s in SILENCE_DURATIONS_S:
                noise_floor = rng.normal(0, call.std() * 10 ** (NOISE_FLOOR_DB / 20), round(duration_s * RATE))
                for silence in (np.zeros_like(noise_floor), noise_floor):
                    changes.append(np.abs(_measure_call(np.concatenate([silence, call])) - expected))
        rows.append([corpus, *np.max(changes, axis=0).tolist()])
    print_table(["Largest change", "Activation", "Valence", "Syllables a second"], rows)


def _measure_call(samples: np.ndarray) -> np.ndarray:
    analysis = analyze(encode_audio(samples))
    return np.array([analysis.activation, analysis.valence, analysis.prosody.articulation_rate], float)
