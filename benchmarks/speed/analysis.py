"""Compare the CPU time of the analysis with that of openSMILE's eGeMAPS and of the off-the-shelf pipeline."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import parselmouth

from benchmarks import stock_pipeline
from benchmarks.corpora import build_continuous_speech
from benchmarks.output import print_table
from moodline import analyze
from moodline.analysis import open_recording
from moodline.audio import RATE
from moodline.audio.encode import encode_audio
from moodline.audio.prepare import prepare_call
from moodline.emotion.model import load_model
from moodline.features.egemaps import compute_egemaps
from moodline.features.prosody import measure_prosody
from moodline.features.rhythm import compute_call_rhythm
from moodline.runtime import limit_to_one_thread
from tests.support.audio_fixtures import clip_samples

CALL_DURATION_S = 300
EGEMAPS_CHUNK_S = 10
REPEAT_COUNT = 3


class _StageCosts(NamedTuple):
    """Hold CPU seconds per hour of audio."""

    front_end: float
    rhythm: float
    emotion: float
    prosody: float
    total: float


def run_benchmark(data_directory: Path) -> None:
    """Print each stage's CPU seconds per hour of audio, for each encoding and for the off-the-shelf pipeline."""
    speech = build_continuous_speech(data_directory, CALL_DURATION_S)
    chunks = np.split(speech, CALL_DURATION_S // EGEMAPS_CHUNK_S)
    egemaps_cost = _measure_cost(lambda: [compute_egemaps(chunk) for chunk in chunks])
    contents = {
        "WAV": encode_audio(speech),
        "WAV, 3 % clipped": encode_audio(clip_samples(speech, 0.03)),
        "WAV, 25 % clipped": encode_audio(clip_samples(speech, 0.25)),
        "AAC": encode_audio(speech, "aac", 24_000),
        "Opus": encode_audio(speech, "libopus", 16_000),
        "Opus, 3 % clipped": encode_audio(clip_samples(speech, 0.03), "libopus", 16_000),
    }
    costs_by_input = {name: _measure_stage_costs(content) for name, content in contents.items()}
    stock_costs = _measure_stock_costs(contents["WAV"], speech)
    costs_by_input["Stock chain, WAV"] = stock_costs

    rows = []
    for name, costs in costs_by_input.items():
        cells = [f"{cost:.1f}" for cost in costs]
        rows.append([name, *cells, f"{costs.total / egemaps_cost:.2f}"])
    speedups = np.divide(stock_costs, costs_by_input["WAV"])
    rows.append(["Its time over ours", *(f"{speedup:.1f}" for speedup in speedups), ""])
    print_table(
        ["", "Front end", "Rhythm", "Emotion", "Prosody", "Whole", f"Over openSMILE's {egemaps_cost:.0f} s"], rows
    )

    segments = analyze(contents["WAV"]).segments
    segmented_s = sum(segment.end_s - segment.start_s for segment in segments)
    print(f"\nSegments cover {segmented_s / CALL_DURATION_S:.0%} of the audio.")


def _measure_stage_costs(content: bytes) -> _StageCosts:
    quality, call = prepare_call(open_recording(content))
    if call is None:
        raise RuntimeError(f"The benchmark's call cannot be analysed: its status is {quality.status}.")
    model = load_model()

    def score_emotion() -> None:
        segment_features = map(model.features, call.get_segment_audio())
        model.score_call(call.convert_to_seconds(call.segments), segment_features)

    return _StageCosts(
        front_end=_measure_cost(lambda: prepare_call(open_recording(content))),
        rhythm=_measure_cost(lambda: compute_call_rhythm(call)),
        emotion=_measure_cost(score_emotion),
        prosody=_measure_cost(lambda: measure_prosody(call, quality.snr_db)),
        total=_measure_cost(lambda: analyze(content)),
    )


def _measure_stock_costs(wav_content: bytes, speech: np.ndarray) -> _StageCosts:
    """Return the off-the-shelf costs. For prosody, that is Praat's pitch and intensity, on which its scripts build."""
    sound = parselmouth.Sound(speech, RATE)
    prosody = _measure_cost(lambda: (sound.to_pitch(), sound.to_intensity()))
    costs = (*map(_measure_cost, stock_pipeline.build_stages(wav_content)), prosody)
    return _StageCosts._make((*costs, sum(costs)))


def _measure_cost(operation: Callable[[], object]) -> float:
    """Return operation's CPU seconds per hour of audio. Taking the fastest run excludes the warm-up."""
    durations_s = []
    for _ in range(REPEAT_COUNT):
        started_at = time.process_time()
        with limit_to_one_thread():
            operation()
        durations_s.append(time.process_time() - started_at)
    return min(durations_s) * 3600 / CALL_DURATION_S
