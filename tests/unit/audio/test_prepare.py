import numpy as np
import pytest
from scipy.signal import fftconvolve

from moodline import analyze
from moodline.audio.encode import encode_audio
from tests.support.audio_fixtures import generate_speech, sum_speech_s

RNG = np.random.default_rng(0)
SPEECH = generate_speech(5)
OTHER_SPEECH = generate_speech(5, voice="cori", seed=1)
REFERENCE = analyze(encode_audio(SPEECH))
TIME = np.arange(160_000) / 8000


def encode_stereo(left, right):
    return encode_audio(
        np.stack([np.pad(channel, (0, max(len(left), len(right)) - len(channel))) for channel in (left, right)])
    )


def assert_matches_reference(analysis):
    assert analysis.status == "ok"
    assert sum_speech_s(analysis) == pytest.approx(sum_speech_s(REFERENCE), rel=0.05)
    assert (analysis.activation, analysis.valence) == pytest.approx((REFERENCE.activation, REFERENCE.valence), abs=0.04)


def add_clicks(samples, offset):
    return np.r_[samples[:offset], np.tile([1, -1], 10), samples[offset + 20 :]]


@pytest.mark.parametrize(
    "content",
    [
        encode_audio(SPEECH / 1000, "pcm_f32le"),
        encode_audio(SPEECH / 10 + 0.4),
        encode_audio(add_clicks(SPEECH / 30, 2000)),
        encode_audio(add_clicks(SPEECH / 30, 12_000)),
        encode_audio(np.r_[np.zeros(960_000), SPEECH + 0.05, np.zeros(960_000)]),
        encode_stereo(SPEECH, SPEECH),
        encode_stereo(SPEECH, -SPEECH),
        encode_stereo(0 * SPEECH, SPEECH),
        encode_stereo(RNG.normal(0, 0.1, len(SPEECH)), SPEECH),
        encode_stereo(SPEECH, np.r_[np.zeros(40), SPEECH / 4]),
        encode_stereo(SPEECH, fftconvolve(SPEECH, RNG.normal(0, 0.01, 800) * np.exp(-np.arange(800) / 200))),
    ],
    ids=[
        "quiet",
        "offset",
        "click",
        "click-in-speech",
        "zeros",
        "copies",
        "inverted",
        "dead",
        "hiss",
        "delayed",
        "room",
    ],
)
def test_analysis_is_invariant_to_gain_offset_clicks_and_channel_layout(content):
    assert_matches_reference(analyze(content))


def test_digital_silence_does_not_affect_snr():
    assert analyze(encode_audio(np.r_[SPEECH, np.zeros(960_000)])).snr_db == pytest.approx(REFERENCE.snr_db, abs=1)


@pytest.mark.parametrize(
    "other_channel",
    [
        OTHER_SPEECH,
        OTHER_SPEECH / 30,
        np.r_[0 * SPEECH, OTHER_SPEECH[:20_000]],
        np.r_[0.3 * SPEECH, OTHER_SPEECH],
        np.r_[0.5 * SPEECH, OTHER_SPEECH[:20_000] / 8],
    ],
    ids=["at-once", "quiet", "brief", "crosstalk", "brief-under-crosstalk"],
)
def test_two_talkers_require_channel_selection(other_channel):
    content = encode_stereo(other_channel, SPEECH)
    analysis = analyze(content)
    assert (analysis.status, analysis.activation, analysis.segments) == ("two_talkers", None, [])
    assert_matches_reference(analyze(content, channel=1))


def test_missing_channel_error_includes_channel_index():
    assert "no channel 1" in analyze(encode_audio(SPEECH), channel=1).message


def test_silent_selected_channel_does_not_fall_back_to_other_channel():
    assert analyze(encode_stereo(0 * SPEECH, OTHER_SPEECH), channel=0).status == "silent"


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("samples", [0 * TIME, 0 * TIME + 0.2, RNG.integers(-1, 2, 80_000) / 32768], ids=range(3))
def test_silence_returns_silent_status(samples, whole):
    analysis = analyze(encode_audio(samples), whole=whole)
    assert (analysis.status, analysis.activation, analysis.rhythm) == ("silent", None, None)


def generate_melody():
    notes = 220 * 2 ** (RNG.choice([0, 2, 4, 7, 9, 12], 50) / 12)
    phase = 2 * np.pi * np.cumsum(np.repeat(notes, 3200)) / 8000
    return sum(np.sin(n * phase) / n for n in range(1, 7)) * np.exp(-4 * (TIME % 0.4)) / 4


@pytest.mark.parametrize(
    "samples",
    [
        RNG.normal(0, 0.1, 160_000),
        np.sin(2 * np.pi * 425 * TIME) * (TIME % 1 < 0.5) / 2,
        (np.sin(2 * np.pi * 440 * TIME) + np.sin(2 * np.pi * 480 * TIME)) * (TIME % 6 < 2) / 4,
        np.sign(np.sin(2 * np.pi * 50 * TIME)) / 5,
        generate_melody(),
        add_clicks(0 * TIME, 5000) + RNG.normal(0, 0.001, 160_000),
    ],
    ids=["noise", "busy", "ringing", "hum", "music", "click"],
)
def test_noise_tones_and_music_return_no_speech(samples):
    assert analyze(encode_audio(samples)).status == "no_speech"


def test_short_call_has_emotion_but_no_rhythm():
    analysis = analyze(encode_audio(generate_speech(1)))
    assert (analysis.status, analysis.rhythm, len(analysis.segments)) == ("ok", None, 1)


def test_whole_option_returns_single_segment():
    (segment,) = analyze(encode_audio(SPEECH), whole=True).segments
    assert (segment.start_s, segment.end_s) == (0, len(SPEECH) / 8000)


def test_call_exceeding_cache_limit_gives_same_analysis(monkeypatch):
    monkeypatch.setattr("moodline.audio.channel_stats.MAX_CACHED_BYTES", 1000)
    assert analyze(encode_audio(SPEECH)) == REFERENCE
