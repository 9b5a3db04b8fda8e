import numpy as np
import pytest
import soxr
from scipy.signal import fftconvolve, sawtooth

from moodline import analyze
from moodline.audio import RATE
from moodline.audio.encode import encode_audio
from moodline.features.pitch import track_pitch
from moodline.features.prosody import find_pauses_s
from moodline.features.prosody_values import Prosody
from moodline.features.turn_taking import compute_response_latency_s, compute_speaking_share
from moodline_cli.demo.synthetic import load_sentences
from tests.support.audio_fixtures import generate_speech

NO_SPANS = np.zeros((0, 2), int)


def analyse_samples(samples, **options):
    return analyze(encode_audio(samples / np.abs(samples).max() / 2), **options)


def track_samples(samples):
    return track_pitch(samples, np.arange(5, 95, 2), noise_frames=np.arange(0))


def join_sentences(gap_s, voice="john"):
    sentences = load_sentences(voice, "even") * 2
    samples = np.concatenate([np.pad(sentence, (0, int(gap_s * RATE))) for sentence in sentences])
    return samples + np.random.default_rng(0).normal(0, samples.std() / 300, len(samples))


def add_reverberation(samples):
    response = np.random.default_rng(1).normal(size=RATE // 2) * np.logspace(0, -3, RATE // 2)
    return fftconvolve(samples, np.r_[1, response / np.linalg.norm(response)])[: len(samples)]


def add_noise(samples, snr_db=10):
    return samples + np.random.default_rng(2).normal(0, samples.std() * 10 ** (-snr_db / 20), len(samples))


@pytest.mark.parametrize("pitch_hz", [72, 110, 197, 333, 520])
def test_pitch_of_harmonic_tone_is_within_a_tenth_of_a_semitone(pitch_hz):
    tone = soxr.resample(sawtooth(2 * np.pi * pitch_hz * np.arange(96_000) / 96_000), 96_000, RATE)
    assert np.abs(12 * np.log2(track_samples(tone) / pitch_hz)).max() < 0.1


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.random.default_rng(0).normal(size=RATE)])
def test_silence_and_noise_have_no_pitch(samples):
    assert np.isnan(track_samples(samples)).all()


def test_pauses_exclude_closures_long_gaps_and_the_other_talkers_turns():
    spans = np.array([[0, 100], [110, 200], [250, 300], [600, 700], [850, 900], [1000, 1100]])
    assert find_pauses_s(spans, NO_SPANS).tolist() == [0.5, 1.5, 1.0]
    assert find_pauses_s(spans, np.array([[720, 830]])).tolist() == [0.5, 1.0]


def test_response_latency_is_the_median_gap_after_the_other_talkers_turns():
    other_speech = np.array([[0, 200], [600, 800], [1200, 1400], [1500, 1700], [2000, 2030]])
    speech = np.array([[230, 500], [780, 1100], [1790, 2300]])
    assert compute_response_latency_s(speech, other_speech) == 0.3
    assert compute_response_latency_s(speech[:2], other_speech) is None
    assert compute_speaking_share(speech, other_speech) == pytest.approx(1100 / 1930)


def test_longer_gaps_lengthen_the_pauses_and_leave_the_rate():
    short, long = (analyse_samples(join_sentences(gap_s)).prosody for gap_s in (0.3, 0.8))
    assert long.pause_median_s - short.pause_median_s == pytest.approx(0.5, abs=0.1)
    assert long.pause_ratio > short.pause_ratio + 0.05
    assert long.articulation_rate == pytest.approx(short.articulation_rate, rel=0.02)


def test_faster_playback_raises_rate_and_pitch_in_proportion():
    samples = join_sentences(0.5)
    usual, fast = (analyse_samples(soxr.resample(samples, RATE * speed, RATE)).prosody for speed in (1, 1.12))
    assert fast.f0_median_hz / usual.f0_median_hz == pytest.approx(1.12, abs=0.015)
    assert fast.articulation_rate / usual.articulation_rate == pytest.approx(1.12, abs=0.05)


@pytest.mark.parametrize(
    ("degrade_samples", "condition", "change"), [(add_reverberation, "reverberation", 0.2), (add_noise, "snr_db", -20)]
)
def test_room_or_noise_changes_the_conditions_and_not_the_prosody(degrade_samples, condition, change):
    samples = join_sentences(0.5)
    clean, degraded = analyse_samples(samples), analyse_samples(degrade_samples(samples))
    assert (getattr(degraded.conditions, condition) - getattr(clean.conditions, condition)) / change > 1
    assert degraded.prosody.articulation_rate == pytest.approx(clean.prosody.articulation_rate, rel=0.07)
    assert degraded.prosody.pause_median_s == pytest.approx(clean.prosody.pause_median_s, abs=0.12)
    assert degraded.prosody.f0_median_hz == pytest.approx(clean.prosody.f0_median_hz, rel=0.03)


def test_prosody_is_null_in_overwhelming_noise():
    analysis = analyse_samples(add_noise(join_sentences(1.5), snr_db=-3))
    assert analysis.activation is not None
    assert analysis.prosody == Prosody()


def test_prosody_is_null_with_under_two_seconds_of_speech():
    analysis = analyse_samples(load_sentences("john", "even")[0][: int(1.5 * RATE)])
    assert (analysis.status, analysis.prosody) == ("ok", Prosody())


@pytest.mark.parametrize("crosstalk_gain", [0, 0.05])
def test_two_channels_give_response_latency_and_speaking_share(crosstalk_gain):
    def measure_dialogue(latency_s):
        parts = []
        for question, reply in zip(load_sentences("cori", "even"), load_sentences("john", "even"), strict=False):
            parts.append(np.outer([crosstalk_gain, 1], np.pad(question, (RATE, int(latency_s * RATE)))))
            parts.append(np.outer([1, crosstalk_gain], reply))
        return analyse_samples(np.hstack(parts), channel=0).prosody

    quick, slow = measure_dialogue(0.3), measure_dialogue(1.5)
    assert slow.response_latency_s - quick.response_latency_s == pytest.approx(1.2, abs=0.1)
    assert 0.35 < quick.speaking_share < 0.65


def test_one_voice_on_two_channels_has_no_turn_taking():
    samples = generate_speech()
    prosody = analyse_samples(np.stack([samples, np.roll(samples, 3) / 3]), channel=0).prosody
    assert prosody.articulation_rate is not None
    assert (prosody.response_latency_s, prosody.speaking_share) == (None, None)


@pytest.mark.parametrize("silence_s", [0.013, 2.77, 90.004])
def test_leading_silence_does_not_change_the_result(silence_s):
    samples = generate_speech(6)
    expected, actual = analyse_samples(samples), analyse_samples(np.pad(samples, (int(silence_s * RATE), 0)))
    assert np.array(actual.speech) - silence_s == pytest.approx(np.array(expected.speech), abs=0.03)
    assert (actual.activation, actual.valence) == pytest.approx((expected.activation, expected.valence), abs=0.02)
    assert actual.prosody.articulation_rate == pytest.approx(expected.prosody.articulation_rate, rel=0.02)
