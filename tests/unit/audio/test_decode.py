import io
import json
import struct

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from moodline import analyze
from moodline.audio.decode import Decoder
from moodline.audio.encode import encode_audio
from moodline.audio.status import Status, UnusableAudioError
from tests.support.audio_fixtures import generate_speech

SPEECH = generate_speech(2)
DURATION_S = len(SPEECH) / 8000
CODECS = ["pcm_s16le", "pcm_f32le", "pcm_u8", "pcm_mulaw", "adpcm_ima_wav", "flac", "libopus", "libmp3lame", "aac"]
FILES = {codec: encode_audio(SPEECH, codec) for codec in CODECS}
AMR_SPEECH = b"\x3c" + bytes(range(31))
AMR_COMFORT_NOISE = b"\x44" + bytes(5)
AMR_NO_DATA = b"\x7c"


def decode_content(content):
    decoder = Decoder(io.BytesIO(content))
    samples = np.concatenate(list(decoder.iterate_blocks()), axis=1)
    return samples, samples.shape[1] / decoder.rate, decoder.damage


@pytest.mark.parametrize("codec", CODECS)
def test_format_is_detected_from_content_not_extension(codec, tmp_path):
    path = tmp_path / ("call.amr" if codec == "libmp3lame" else "call.mp3")
    path.write_bytes(FILES[codec])
    analysis = analyze(path)
    assert (analysis.status, analysis.duration_s) == ("ok", pytest.approx(DURATION_S, abs=0.3))


@pytest.mark.parametrize("codec", ["pcm_s16le", "flac", "libopus", "libmp3lame"])
def test_truncated_file_returns_partial(codec):
    analysis = analyze(FILES[codec][: len(FILES[codec]) * 2 // 3])
    assert (analysis.status, analysis.message) == ("partial", "The recording was cut short.")
    assert DURATION_S / 3 < analysis.duration_s < DURATION_S * 0.8
    assert analysis.activation is not None


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_wav_with_unfinalized_header_is_fully_decoded(size):
    content = bytearray(FILES["pcm_s16le"])
    for offset in (4, content.index(b"data") + 4):
        struct.pack_into("<I", content, offset, size)
    assert decode_content(bytes(content))[1:] == (DURATION_S, None)


def test_amr_silence_frames_preserve_timing():
    pause = AMR_COMFORT_NOISE + AMR_NO_DATA * 99
    samples, duration_s, damage = decode_content(b"#!AMR\n" + pause + AMR_SPEECH * 50 + pause + AMR_SPEECH * 50)
    assert (duration_s, damage) == (6, None)
    assert [bool(second.any()) for second in samples.reshape(6, -1)] == [False, False, True] * 2


def test_amr_no_data_frames_after_speech_are_silent():
    samples, _, _ = decode_content(b"#!AMR\n" + AMR_SPEECH * 50 + AMR_NO_DATA * 50)
    assert [bool(second.any()) for second in samples.reshape(2, -1)] == [True, False]


def test_mp4_last_packet_is_fully_decoded():
    samples, _, _ = decode_content(encode_audio(SPEECH[:10_000], "aac"))
    assert samples.shape == (1, 10 * 1024)


def test_tags_that_are_not_utf8_are_ignored():
    tags = b"INFO" + b"INAM" + struct.pack("<I", 4) + b"\xe9\xff\xfe\0"
    content = FILES["pcm_s16le"].replace(b"data", b"LIST" + struct.pack("<I", len(tags)) + tags + b"data", 1)
    assert decode_content(content)[1:] == (DURATION_S, None)


def test_mid_stream_mp3_tags_are_skipped():
    tag = b"ID3\4\0\0\0\0\0\x20" + bytes(32)
    assert decode_content(FILES["libmp3lame"] + tag + FILES["libmp3lame"])[1:] == (
        pytest.approx(2 * DURATION_S, abs=0.6),
        None,
    )


def test_high_sample_rate_gives_same_scores():
    high_rate_analysis = analyze(encode_audio(soxr.resample(SPEECH, 8000, 44_100), rate=44_100))
    low_rate_analysis = analyze(FILES["pcm_s16le"])
    assert (high_rate_analysis.activation, high_rate_analysis.valence) == pytest.approx(
        (low_rate_analysis.activation, low_rate_analysis.valence), abs=0.03
    )


def build_big_endian_float_wav():
    content = io.BytesIO()
    soundfile.write(content, SPEECH, 8000, "FLOAT", "BIG", "WAV")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        (b"", "empty"),
        (b"participant,date\n" * 50, "not audio"),
        (b"age-encryption.org/v1\n-> X25519 abc", "encrypted"),
        (FILES["aac"][:5000], "recorder stopped"),
        (FILES["pcm_s16le"][:44], "no audio"),
        (build_big_endian_float_wav(), "Big-endian float"),
        (encode_audio(SPEECH[:1000], rate=1000), "1000 Hz"),
    ],
    ids=range(7),
)
def test_undecodable_file_reports_cause(content, expected_error):
    analysis = analyze(content)
    assert (analysis.status, analysis.activation) == ("undecodable", None)
    assert expected_error in analysis.message


def test_decoder_does_not_open_playlist_entries(tmp_path):
    (tmp_path / "other.wav").write_bytes(FILES["pcm_s16le"])
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    assert analyze(tmp_path / "list.wav").status == "undecodable"


def test_non_finite_samples_do_not_affect_result():
    samples = SPEECH.copy()
    samples[[100, 9000, 20_000]] = np.nan, np.inf, 1e30
    clean = analyze(FILES["pcm_f32le"])
    corrupted = analyze(encode_audio(samples, "pcm_f32le"))
    assert (corrupted.rms, corrupted.activation) == pytest.approx((clean.rms, clean.activation), abs=0.02)


def test_file_longer_than_four_hours_is_rejected_before_full_decode():
    content = io.BytesIO()
    with av.open(content, "w", "ogg") as container, av.open(io.BytesIO(FILES["libopus"])) as source:
        stream = container.add_stream_from_template(source.streams.audio[0])
        for index in range(125_000):
            packet = av.Packet(b"\x0b\x06")  # six empty frames of 20 ms
            packet.stream = stream
            packet.time_base = source.streams.audio[0].time_base
            packet.pts = index * 5760
            packet.dts = index * 5760
            packet.duration = 5760
            container.mux(packet)
    assert len(content.getvalue()) < 1_000_000
    assert analyze(content.getvalue()).status == "too_long"
    decoder = Decoder(content)
    with pytest.raises(UnusableAudioError, match="4 hours"):
        list(map(len, decoder.iterate_blocks()))
    assert decoder.samples / decoder.rate < 700


@given(
    st.sampled_from([*FILES.values(), b"#!AMR\n" + (AMR_SPEECH * 20 + AMR_NO_DATA * 5) * 9]).map(bytearray),
    st.floats(0, 1.5),
    st.lists(st.tuples(st.integers(0, 80) | st.integers(0, 200_000), st.binary(min_size=1, max_size=8)), max_size=8),
)
@settings(max_examples=250)
def test_truncated_or_mutated_file_returns_valid_status(content, kept_fraction, mutations):
    for position, replacement in mutations:
        content[position % len(content) : position % len(content) + len(replacement)] = replacement
    analysis = analyze(bytes(content[: int(len(content) * kept_fraction)]))
    json.dumps(analysis.to_dict(), allow_nan=False)
    assert isinstance(analysis.status, Status)
    assert (analysis.activation is not None) == (analysis.status in ("ok", "partial"))
    assert (analysis.message is None) == (analysis.status == "ok")
