import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from silero_vad import load_silero_vad

from moodline.audio.condition import condition_channel
from moodline.audio.encode import encode_audio
from moodline.audio.options import Declipper, Detector
from moodline.audio.speech import detect_speech
from moodline.audio.speech.combo import compute_voicing_measures
from moodline.audio.speech.scoring import Agreement
from moodline.audio.speech.silero import NETWORK_PATH, compute_speech_probability
from moodline.audio.speech.spans import (
    convert_mask_to_spans,
    convert_spans_to_mask,
    merge_close_spans,
    split_long_segments,
)
from scripts.convert_silero import build_network
from tests.support.audio_fixtures import compute_stats, generate_speech

RNG = np.random.default_rng(0)
SENTENCE = generate_speech(1)[4000:24_000]
CALL = np.tile(np.r_[np.zeros(40_000), SENTENCE], 3) + RNG.normal(0, 0.003, 180_000)
LABELS = np.tile(np.arange(750) >= 500, 3)


def run_detector(samples, detector):
    return detect_speech(condition_channel(compute_stats(encode_audio(samples)), 0, Declipper.NONE), detector)


def test_converted_network_matches_silero_reference():
    samples = CALL[: 256 * 600].astype(np.float32)
    expected = load_silero_vad(onnx=True).audio_forward(torch.from_numpy(samples), 8000)[0].numpy()
    assert compute_speech_probability(samples, 1) == pytest.approx(expected, abs=1e-3)


def test_shipped_network_equals_conversion_script_output():
    assert NETWORK_PATH.read_bytes() == build_network()


@pytest.mark.parametrize("detector", Detector)
def test_detector_finds_speech_between_pauses(detector):
    assert (
        Agreement.from_masks(
            convert_spans_to_mask(merge_close_spans(convert_mask_to_spans(run_detector(CALL, detector))), len(LABELS)),
            LABELS,
        ).f1
        > 0.85
    )


def test_only_published_detector_reports_speech_in_noise():
    noise = RNG.normal(0, 0.1, 160_000)
    assert [run_detector(noise, detector).mean() > 0.1 for detector in Detector] == [False, True, False]


def test_combo_measures_match_definitions():
    frame = CALL[80 * 600 - 128 : 80 * 600 + 128]
    lags = [np.correlate(x, x, "full")[255:] for x in (frame * np.hanning(256), np.hanning(256))]
    rho = (lags[0][:129] / lags[1][:129])[16:] / (lags[0][0] / lags[1][0])
    matrix = lags[0][np.abs(np.subtract.outer(range(10), range(10)))]
    residual = lags[0][0] - lags[0][1:11] @ np.linalg.solve(matrix, lags[0][1:11])
    spectrum = np.log(np.abs(np.fft.rfft(frame * np.hamming(256), 2048)))
    expected = [
        min(rho.max() / (1 - rho.max()), 99),
        1 - np.sqrt(1 - rho.max()) / np.sqrt(1 - rho.min()),
        np.log(lags[0][0] / residual),
        max(spectrum[bin * np.arange(1, 9)].sum() for bin in range(16, 129)),
    ]
    assert compute_voicing_measures(CALL)[600, :4] == pytest.approx(expected, rel=1e-3)


def test_spans_with_gaps_under_700_ms_are_merged():
    assert merge_close_spans(np.array([[0, 10], [79, 90], [160, 170]])).tolist() == [[0, 90], [160, 170]]


def test_long_turn_is_split_at_longest_pause():
    spans = np.array([[0, 1000], [1020, 2000], [2060, 4000]])
    assert split_long_segments(merge_close_spans(spans), spans, np.ones(4000)).tolist() == [[0, 2030], [2030, 4000]]


@given(st.lists(st.tuples(st.integers(1, 100), st.integers(1, 9000)), min_size=1, max_size=8))
def test_segments_cover_turns_and_last_at_most_30_s(pauses_and_lengths):
    spans = np.cumsum(pauses_and_lengths).reshape(-1, 2)
    frame_count = spans[-1, 1]
    turns = merge_close_spans(spans)
    segments = split_long_segments(turns, spans, np.sin(np.arange(frame_count)) ** 2)
    assert np.diff(segments).max() <= 3000
    assert (convert_spans_to_mask(segments, frame_count) == convert_spans_to_mask(turns, frame_count)).all()


def test_speech_score_and_tune_commands_use_custom_labels(moodline, tmp_path):
    (tmp_path / "call.wav").write_bytes(encode_audio(CALL))
    (tmp_path / "noise.wav").write_bytes(encode_audio(RNG.normal(0, 0.1, 40_000)))
    rows = "".join(
        f"call.wav;{start / 100};{end / 100}\n".replace(".5", ",5") for start, end in convert_mask_to_spans(LABELS)
    )
    (tmp_path / "labels.csv").write_text(f"File;Start (s);End (s)\n{rows}noise.wav;;\n")
    scored, tuned = (
        [
            json.loads(line)
            for line in moodline("speech", subcommand, "labels.csv", "--bridge", "--json").stdout.splitlines()
        ]
        for subcommand in ("score", "tune")
    )
    assert scored[0]["f1"] > 0.9 > scored[1]["f1"]
    assert [row["untuned_f1"] for row in tuned] == [row["f1"] for row in scored]
