"""A file's status is `ok` only if all of its audio was read."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile
import soxr

from moodline import analyze
from moodline.audio.encode import encode_audio
from tests.support.audio_fixtures import generate_speech

SECOND = 8000
SPEECH = generate_speech(5)[: 9 * SECOND]
WAV = encode_audio(SPEECH)
SIZE_OFFSET = WAV.index(b"data") + 4


def encode_container(samples, container_format, codec, **options):
    content = io.BytesIO()
    with av.open(content, "w", container_format, container_options=options) as container:
        stream = container.add_stream(codec, SECOND, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None], np.float32), "fltp", "mono")
        frame.sample_rate = SECOND
        frame.pts = 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()


def set_data_size(size):
    return WAV[:SIZE_OFFSET] + struct.pack("<I", size) + WAV[SIZE_OFFSET + 4 :]


def assert_fully_decoded(content, tolerance_s=0.5):
    analysis = analyze(content)
    assert (analysis.status, analysis.message) == ("ok", None)
    assert analysis.duration_s == pytest.approx(9, abs=tolerance_s)


CONTAINERS = [
    ("wav", "pcm_s16le", {}),
    ("ipod", "aac", {}),
    ("mp4", "aac", {"movflags": "empty_moov+default_base_moof"}),
    ("webm", "libopus", {}),
    ("ogg", "libopus", {}),
    ("flac", "flac", {}),
    ("aiff", "pcm_s16be", {}),
    ("caf", "pcm_s16le", {}),
    ("au", "pcm_s16be", {}),
    ("w64", "pcm_s16le", {}),
]


@pytest.mark.parametrize(("container_format", "codec", "options"), CONTAINERS)
def test_concatenated_files_are_fully_decoded(container_format, codec, options):
    parts = [encode_container(part, container_format, codec, **options) for part in np.split(SPEECH, 3)]
    assert_fully_decoded(b"".join(parts), tolerance_s=0.6)


def test_unreadable_concatenated_file_returns_partial():
    first, second = (encode_audio(part, "aac") for part in np.split(SPEECH, 2))
    analysis = analyze(first + second[:3000])
    assert (analysis.status, analysis.message) == (
        "partial",
        "The file is 2 files joined end to end, and 1 cannot be read.",
    )


@pytest.mark.parametrize("size", [2 * SECOND, 6 * SECOND + 1, 18 * SECOND + 36, 18 * SECOND + 44])
def test_wav_with_wrong_data_size_is_fully_decoded(size):
    assert_fully_decoded(set_data_size(size), tolerance_s=0.01)


@pytest.mark.parametrize("trailer", [b"LIST" + struct.pack("<I", 9000), b"ID3\4\0\0\0\0\x46\x1e"])
def test_trailing_wav_metadata_is_not_decoded_as_audio(trailer):
    assert_fully_decoded(WAV + trailer + bytes(range(1, 251)) * 36, tolerance_s=0.01)


def test_aiff_with_stale_length_returns_partial():
    content = io.BytesIO()
    soundfile.write(content, SPEECH[: 4 * SECOND], SECOND, "PCM_16", format="AIFF")
    assert analyze(content.getvalue() + (SPEECH[4 * SECOND :] * 32767).astype(">i2").tobytes()).status == "partial"


def test_ogg_without_end_of_stream_flag_is_fully_decoded():
    content = encode_audio(np.r_[SPEECH, np.zeros(100)], "libopus")
    assert_fully_decoded(content[: content.rindex(b"OggS\0")], tolerance_s=1)


def test_spatial_audio_file_is_decoded_from_aac_track():
    content = io.BytesIO()
    with av.open(content, "w", "mov") as container:
        for stream in [container.add_stream("aac", SECOND, layout="mono") for _ in range(2)]:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(SPEECH[None], np.float32), "fltp", "mono")
            frame.sample_rate = SECOND
            frame.pts = 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    head, marker, description = content.getvalue().rpartition(b"stsd")
    assert_fully_decoded(
        head + marker + description.replace(b"mp4a", b"apac").replace(b"esds", b"free").replace(b"wave", b"free")
    )


@pytest.mark.parametrize("voice", ["john", "cori", "ljspeech"])
@pytest.mark.parametrize(("rate", "status"), [(8000, "wrong_speed"), (16_000, "ok"), (32_000, "wrong_speed")])
def test_wrong_sample_rate_returns_wrong_speed_without_score(voice, rate, status, request):
    if (voice, rate) == ("john", 32_000):
        reason = "Known false negative: this low-pitched voice at 2x speed scores 0.52, below MIN_PROBABILITY."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    analysis = analyze(encode_audio(soxr.resample(generate_speech(10, voice), SECOND, 16_000), rate=rate))
    assert (analysis.status, analysis.activation is None) == (status, status != "ok")


def test_analyze_directory_reports_skipped_files(moodline, tmp_path):
    (tmp_path / "inbox").mkdir()
    for name in ("memo.qta", "call.gsm", "call.sln", "notes.txt"):
        (tmp_path / "inbox" / name).write_bytes(WAV)
    result = moodline("analyze", "inbox", "--json")
    assert "memo.qta" in result.stdout
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == [
        "Skipped inbox/call.gsm",
        "Skipped inbox/call.sln",
    ]
