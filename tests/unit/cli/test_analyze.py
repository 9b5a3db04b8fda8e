import csv
import io
import json

import pytest
from matplotlib.image import imread

from moodline import analyze
from tests.support.audio_fixtures import generate_wav

EXPECTED_KEYS = {
    "file",
    "status",
    "duration_s",
    "clipped_share",
    "rms",
    "snr_db",
    "speech",
    "segments",
    "activation",
    "rhythm",
}


@pytest.fixture
def calls(tmp_path):
    (tmp_path / "calls/more").mkdir(parents=True)
    (tmp_path / "calls/a.wav").write_bytes(generate_wav(6))
    (tmp_path / "calls/more/a.wav").write_bytes(b"damaged")
    (tmp_path / "calls/notes.txt").write_text("not a call")
    (tmp_path / "=$5_and_$6.wav").write_bytes(generate_wav(1))


def test_parallel_json_output_preserves_order_and_matches_library(moodline, calls, tmp_path):
    result = moodline("analyze", "--json", "--jobs", 2, "missing.wav", "./calls/a.wav", "calls/notes.txt")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["status"] for line in lines] == ["undecodable", "ok", "undecodable"]
    assert all(set(line) >= EXPECTED_KEYS for line in lines)
    assert lines[1] == analyze(tmp_path / "calls/a.wav").to_dict() | {"file": "./calls/a.wav"}


def test_csv_and_plot_output_cover_directory_and_escape_filenames(moodline, calls, tmp_path):
    rows = list(csv.DictReader(io.StringIO(moodline("analyze", "--csv", "--plot", "calls", "=$5_and_$6.wav").stdout)))
    assert [row["file"] for row in rows] == ["calls/a.wav", "calls/more/a.wav", "'=$5_and_$6.wav"]
    assert [bool(row["centroid.mean"]) for row in rows] == [True, False, False]
    speech_plot, empty_plot = (imread(tmp_path / name)[..., :3] for name in ("a.wav.png", "a.wav.2.png"))
    assert speech_plot.mean() < empty_plot.mean()


def test_text_output_includes_error_messages(moodline, calls):
    assert "not audio in a known format" in moodline("analyze", "calls").stdout
    assert "between 0 and 1" in moodline("analyze", "calls", "--threshold", 7, status=1).stderr
