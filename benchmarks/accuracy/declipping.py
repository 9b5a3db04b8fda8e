"""Measure each declipper's gain in signal-to-error ratio, and the detection of clipping after lossy encoding."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soxr

from benchmarks.corpora import build_spliced_call, read_emodb_test_rows, read_samples
from benchmarks.output import print_table
from moodline.audio import RATE
from moodline.audio.condition import restore_channel
from moodline.audio.encode import encode_audio
from moodline.audio.options import DEFAULT_FRONT_END, Declipper
from tests.support.audio_fixtures import clip_samples, compute_stats

CLIPPED_FRACTIONS = (0.01, 0.03, 0.1, 0.25)
ENCODED_CLIPPED_FRACTIONS = (0, 0.01, 0.03, 0.1)
CLIPS_PER_CALL = 15
# Each encoder smooths the flat peaks that identify clipping.
LOSSY_ENCODERS: dict[str, Callable[[np.ndarray], bytes]] = {
    "Opus 24 kbit/s": lambda samples: encode_audio(samples, "libopus", 24_000),
    "AAC 24 kbit/s": lambda samples: encode_audio(samples, "aac", 24_000),
    "MP3 32 kbit/s": lambda samples: encode_audio(samples, "libmp3lame", 32_000),
    "Resampled to 44.1 kHz": lambda samples: encode_audio(soxr.resample(samples, RATE, 44_100), rate=44_100),
}


def run_benchmark(data_directory: Path) -> None:
    """Print the declippers' gains, the false detections of clipping, and the detections after lossy encoding."""
    clip_paths = [row.resolve_file() for row in read_emodb_test_rows(data_directory)]
    _print_declipper_gains(clip_paths)
    _print_false_detections(sorted(data_directory.glob("emodb/*/*.flac")))
    _print_detections_after_encoding(clip_paths)


def _print_declipper_gains(clip_paths: Sequence[Path]) -> None:
    clips = [read_samples(path) for path in clip_paths]
    cells: dict[Declipper, list[str]] = {Declipper.LPC: [], Declipper.CBAR: [], Declipper.RBAR: []}
    for fraction in CLIPPED_FRACTIONS:
        contents = [encode_audio(clip_samples(clip, fraction)) for clip in clips]
        for declipper, declipper_cells in cells.items():
            gains_db = _compute_gains_db(clips, contents, declipper)
            declipper_cells.append(f"{np.mean(gains_db):+.1f} ({min(gains_db):+.1f})")
    columns = ["Mean (worst) gain, dB", *(f"{fraction:.0%} clipped" for fraction in CLIPPED_FRACTIONS)]
    print_table(columns, [[declipper, *declipper_cells] for declipper, declipper_cells in cells.items()])


def _print_false_detections(unclipped_paths: Sequence[Path]) -> None:
    detection_count = sum(_detect_clipped_fraction(path.read_bytes()) > 0 for path in unclipped_paths)
    print(f"\nUnclipped clips that were touched: {detection_count} of {len(unclipped_paths)}\n")


def _print_detections_after_encoding(clip_paths: Sequence[Path]) -> None:
    rng = np.random.default_rng(2)
    calls = []
    for start in range(0, len(clip_paths) - CLIPS_PER_CALL, 2 * CLIPS_PER_CALL):
        call, _ = build_spliced_call(clip_paths[start : start + CLIPS_PER_CALL], rng)
        calls.append(call / 2)
    rows = []
    for name, encode in LOSSY_ENCODERS.items():
        cells = []
        for fraction in ENCODED_CLIPPED_FRACTIONS:
            contents = [encode(clip_samples(call, fraction)) for call in calls]
            detected_fractions = [_detect_clipped_fraction(content) for content in contents]
            detection_count = np.count_nonzero(detected_fractions)
            gain_db = np.mean(_compute_gains_db(calls, contents, DEFAULT_FRONT_END.declipper))
            cells.append(f"{detection_count} of {len(calls)}, {np.mean(detected_fractions):.1%}, {gain_db:+.1f} dB")
        rows.append([name, *cells])
    print_table(["Calls found, share, gain", "Unclipped", "1%", "3%", "10%"], rows)


def _detect_clipped_fraction(content: bytes) -> float:
    _, clipped_fraction = restore_channel(compute_stats(content), 0, Declipper.NONE)
    return clipped_fraction


def _compute_gains_db(originals: Sequence[np.ndarray], contents: Sequence[bytes], declipper: Declipper) -> list[float]:
    """Return how much declipper reduces the squared error of each clipped file against its original, in dB."""
    gains_db = []
    for original, content in zip(originals, contents, strict=True):
        error_before = _compute_squared_error(original, content, Declipper.NONE)
        error_after = _compute_squared_error(original, content, declipper)
        gains_db.append(float(10 * np.log10(error_before / error_after)))
    return gains_db


def _compute_squared_error(original: np.ndarray, content: bytes, declipper: Declipper) -> np.float64:
    stats = compute_stats(content)
    blocks, _ = restore_channel(stats, 0, declipper)
    restored = np.concatenate(list(blocks)) + stats.mean[0]
    return np.sum((restored[: len(original)] - original) ** 2)
