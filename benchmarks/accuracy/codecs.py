"""Measure how codecs, gain, DC offset and clicks change the analysis of a call."""

import io
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.corpora import (
    build_spliced_call,
    generate_room_noise,
    normalize_peak,
    read_emodb_test_rows,
    read_samples,
    sample_speaker_clips,
)
from benchmarks.output import TableRow, print_table
from moodline import analyze
from moodline.audio import RATE
from moodline.audio.encode import encode_audio

CLIPS_PER_CALL = 12
SPEECH_TO_NOISE_RATIO = 50
PEAK_LEVEL = 0.7


def _encode_gsm(samples: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, RATE, "GSM610", format="WAV")
    return buffer.getvalue()


def _encode_amr(samples: np.ndarray) -> bytes:
    """Encode as AMR-NB at 12.2 kbit/s with silence frames. This uses sox, because PyAV has no AMR encoder."""
    command = ["sox", "-t", "wav", "-", "-t", "amr-nb", "-C", "7", "-"]
    return subprocess.run(command, input=encode_audio(samples), capture_output=True, check=True).stdout


def _encode_with_click(samples: np.ndarray) -> bytes:
    """Attenuate by 12 dB, overwrite 2 ms at the midpoint with a full-scale click, and encode as WAV."""
    attenuated = samples / 4
    click = np.tile([1, 1, -1, -1], 4)
    midpoint = len(samples) // 2
    attenuated[midpoint : midpoint + len(click)] = click
    return encode_audio(attenuated)


DEGRADATIONS: dict[str, Callable[[np.ndarray], bytes]] = {
    "Opus 16 kbit/s": lambda samples: encode_audio(samples, "libopus", 16_000),
    "AAC 24 kbit/s": lambda samples: encode_audio(samples, "aac", 24_000),
    "MP3 24 kbit/s": lambda samples: encode_audio(samples, "libmp3lame", 24_000),
    "A tenth of the level": lambda samples: encode_audio(samples / 10),
    "An offset of 0.2": lambda samples: encode_audio(samples + 0.2),
    "A full-scale click": _encode_with_click,
    "AMR-NB 12.2 kbit/s": _encode_amr,
    "GSM 06.10": _encode_gsm,
}


def run_benchmark(data_directory: Path) -> None:
    """Print the mean and the largest change in speech time, activation and valence for each degradation."""
    calls = _build_calls(data_directory)
    reference = _measure_calls(encode_audio(call) for call in calls)
    reference_speech_s, _, _ = reference
    rows: list[TableRow] = []
    for name, degrade in DEGRADATIONS.items():
        if degrade is _encode_amr and not shutil.which("sox"):
            rows.append([name, "not measured: needs sox", "", ""])
            continue
        degraded = _measure_calls(degrade(call) for call in calls)
        speech_change_s, *emotion_changes = np.abs(degraded - reference)
        speech_change = speech_change_s / reference_speech_s
        emotion_cells = [f"{change.mean():.3f} ({change.max():.3f})" for change in emotion_changes]
        rows.append([name, f"{speech_change.mean():.1%} ({speech_change.max():.1%})", *emotion_cells])
    print_table([f"Mean (worst) change over {len(calls)} calls", "Speech time", "Activation", "Valence"], rows)


def _build_calls(data_directory: Path) -> list[np.ndarray]:
    """Return each channel of the `calls` corpus, and one spliced call for each EmoDB test speaker."""
    rng = np.random.default_rng(3)
    calls = [channel for path in sorted(data_directory.glob("calls/*.flac")) for channel in read_samples(path).T]
    manifest_rows = read_emodb_test_rows(data_directory)
    for speaker in sorted({row.get("speaker") for row in manifest_rows}):
        clip_paths = sample_speaker_clips(manifest_rows, speaker, CLIPS_PER_CALL, rng)
        call, speech_rms = build_spliced_call(clip_paths, rng)
        calls.append(call + generate_room_noise(len(call), rng) * speech_rms / SPEECH_TO_NOISE_RATIO)
    return [normalize_peak(call) * PEAK_LEVEL for call in calls]


def _measure_calls(encoded_calls: Iterable[bytes]) -> np.ndarray:
    """Return the speech time in seconds, the activation and the valence, as an array of shape (3, call_count)."""
    measurements = []
    for content in encoded_calls:
        analysis = analyze(content)
        speech_s = sum(end_s - start_s for start_s, end_s in analysis.speech)
        measurements.append([speech_s, analysis.activation, analysis.valence])
    return np.array(measurements).T
