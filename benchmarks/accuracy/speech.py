"""Evaluate the speech detectors on meetings, on clips with pauses in noise, and on noise alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.corpora import generate_room_noise, normalize_peak, read_emodb_test_rows, read_samples
from benchmarks.output import TableRow, print_table
from moodline.audio import RATE
from moodline.audio.condition import Channel, condition_channel
from moodline.audio.encode import encode_audio
from moodline.audio.options import DEFAULT_FRONT_END, Detector
from moodline.audio.speech.scoring import (
    DetectorSetting,
    LabelledCall,
    compute_agreements,
    load_labelled_calls,
    pool_agreements,
)
from moodline.tabular import Row
from tests.support.audio_fixtures import compute_stats

# Each detector runs with its default threshold.
DETECTOR_SETTINGS: list[DetectorSetting] = [(detector, None) for detector in Detector]
NOISE_TYPES = ("white", "room", "recorded")
SPEECH_FRACTIONS = (0.1, 0.9)
SNR_DB = 10
CLIPS_PER_CALL = 10
FRAME_SAMPLES = RATE // 100
MIN_NOISE_CLIP_SAMPLES = 4 * RATE
TEST_NOISE_PATTERN = "noise/*/2-*"


def run_benchmark(data_directory: Path) -> None:
    """Print each detector's frame-level F1 in each condition, and its false positive rate on noise."""
    meetings = load_labelled_calls(data_directory / "meetings/speech.csv")
    agreements_by_condition = {"Meetings, bridged: F1": compute_agreements(meetings, DETECTOR_SETTINGS, bridge=True)}
    for noise_type in NOISE_TYPES:
        for speech_fraction in SPEECH_FRACTIONS:
            condition = f"EmoDB, {speech_fraction:.0%} speech, {noise_type} noise at {SNR_DB} dB: F1"
            calls = _generate_noisy_calls(data_directory, speech_fraction, noise_type)
            agreements_by_condition[condition] = compute_agreements(calls, DETECTOR_SETTINGS, bridge=False)
    rows: list[TableRow] = []
    for condition, agreements in agreements_by_condition.items():
        f1_scores = [pool_agreements(agreements, setting).f1 for setting in DETECTOR_SETTINGS]
        rows.append([condition, *f1_scores])

    noise_agreements = compute_agreements(_load_noise_calls(data_directory), DETECTOR_SETTINGS, bridge=False)
    noise_totals = [pool_agreements(noise_agreements, setting) for setting in DETECTOR_SETTINGS]
    rows.append(["Noise taken for speech", *(f"{total.detected / total.frames:.1%}" for total in noise_totals)])
    print_table(["", *Detector], rows)


def _generate_noisy_calls(data_directory: Path, speech_fraction: float, noise_type: str) -> Iterator[LabelledCall]:
    """Yield labelled calls made from a random half of the EmoDB test clips, with noise at SNR_DB."""
    rng = np.random.default_rng(1)
    manifest_rows = [row for row in read_emodb_test_rows(data_directory) if row.get("speech_start_s")]
    noise_paths = sorted(data_directory.glob(TEST_NOISE_PATTERN)) if noise_type == "recorded" else []
    noise_clips = [read_samples(path) for path in noise_paths]
    selected_indices = rng.permutation(len(manifest_rows))[::2]
    call_count = len(manifest_rows) // CLIPS_PER_CALL // 2
    for call_indices in np.array_split(selected_indices, call_count):
        call, is_speech = _splice_with_pauses([manifest_rows[index] for index in call_indices], speech_fraction, rng)
        noise = _generate_noise(noise_type, len(call), noise_clips, rng)
        noisy_call = call + noise * call[is_speech].std() * 10 ** (-SNR_DB / 20)
        content = encode_audio(normalize_peak(noisy_call))
        yield _load_channel(content), is_speech[::FRAME_SAMPLES]


def _splice_with_pauses(
    manifest_rows: Sequence[Row], speech_fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a call's samples and its per-sample speech mask. Pauses within a clip count as speech."""
    chunks = []
    masks = []
    for row in manifest_rows:
        start = int(RATE * row.parse_number("speech_start_s"))
        end = int(RATE * row.parse_number("speech_end_s"))
        clip = read_samples(row.resolve_file())[start:end]
        pause_sample_count = int(len(clip) * (1 / speech_fraction - 1) * rng.uniform(0.5, 1.5))
        chunks += [np.zeros(pause_sample_count), clip]
        masks += [np.zeros(pause_sample_count, bool), np.ones(len(clip), bool)]
    return np.concatenate(chunks), np.concatenate(masks)


def _generate_noise(
    noise_type: str, sample_count: int, noise_clips: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Return sample_count samples of noise with unit RMS. Only the type `recorded` uses noise_clips."""
    if noise_type == "white":
        return rng.standard_normal(sample_count)
    if noise_type == "room":
        return generate_room_noise(sample_count, rng)
    indices = rng.choice(len(noise_clips), sample_count // MIN_NOISE_CLIP_SAMPLES + 1)
    normalized_clips = [noise_clips[index] / noise_clips[index].std() for index in indices]
    return np.concatenate(normalized_clips)[:sample_count]


def _load_noise_calls(data_directory: Path) -> Iterator[LabelledCall]:
    for path in sorted(data_directory.glob(TEST_NOISE_PATTERN)):
        channel = _load_channel(path.read_bytes())
        yield channel, np.zeros(len(channel.power), bool)


def _load_channel(content: bytes) -> Channel:
    return condition_channel(compute_stats(content), 0, DEFAULT_FRONT_END.declipper)
