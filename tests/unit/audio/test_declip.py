import numpy as np
import pytest
import soxr
from scipy.optimize import nnls

from moodline.audio.clipping import Clipping
from moodline.audio.condition import restore_channel
from moodline.audio.declip import compute_rbar_gain, declip_samples
from moodline.audio.encode import encode_audio
from moodline.audio.options import Declipper
from tests.support.audio_fixtures import clip_samples, compute_stats, generate_speech

CLEAN = generate_speech(5).astype(np.float32)
METHODS = [Declipper.RBAR, Declipper.CBAR, Declipper.LPC]


def run_declipper(samples, method, clipped_fraction, block_size=10**9):
    level = np.abs(samples).max()
    blocks = np.split(samples, range(block_size, len(samples), block_size))
    return np.concatenate(
        list(declip_samples(blocks, 8000, Clipping(level, -level, 0.0, False), method, clipped_fraction))
    )


def compute_reference(samples, method, clipped_fraction):
    """Declip each 80-sample frame with dense matrices and keep its central 40 samples."""
    second_difference = np.diff(np.eye(80), 2, axis=0)
    result = samples.astype(float)
    level = np.abs(samples).max()
    for start in range(20, len(samples) - 80, 40):
        y = samples[start : start + 80].astype(float)
        is_clipped = np.abs(y) == level
        if not is_clipped[20:60].any():
            continue
        x = y.copy()
        signs = np.sign(y[is_clipped])
        a = second_difference.T @ second_difference
        if method is Declipper.RBAR:
            x[is_clipped] = np.linalg.solve(
                a[is_clipped][:, is_clipped] + 0.1 * np.eye(is_clipped.sum()),
                0.1 * compute_rbar_gain(clipped_fraction) * y[is_clipped]
                - a[is_clipped][:, ~is_clipped] @ y[~is_clipped],
            )
            x[is_clipped] = signs * np.maximum(signs * x[is_clipped], level)
        else:
            x[is_clipped] += signs * nnls(second_difference[:, is_clipped] * signs, -second_difference @ y)[0]
        result[start + 20 : start + 60] = x[20:60]
    return result


@pytest.mark.parametrize("method", METHODS[:2])
def test_rbar_and_cbar_match_reference_implementation(method):
    samples = clip_samples(CLEAN[:24_000], 0.03)
    assert run_declipper(samples, method, 0.03) == pytest.approx(compute_reference(samples, method, 0.03), abs=1e-3)


def test_rbar_gain_is_continuous_at_breakpoint():
    assert [compute_rbar_gain(0.9), compute_rbar_gain(0.9 + 1e-9)] == pytest.approx([9.327] * 2, abs=0.002)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("clipped_fraction", [0.01, 0.1])
def test_declipper_changes_only_clipped_samples_and_reduces_error(method, clipped_fraction):
    samples = clip_samples(CLEAN, clipped_fraction)
    result = run_declipper(samples, method, clipped_fraction)
    assert (result == samples)[np.abs(samples) < np.abs(samples).max()].all()
    assert (np.abs(result) >= np.abs(samples)).all()
    gain_db = 10 * np.log10(np.sum((samples - CLEAN) ** 2) / np.sum((result - CLEAN) ** 2))
    assert gain_db > (3 if method is Declipper.LPC else 0)
    assert run_declipper(samples, method, clipped_fraction, block_size=1234) == pytest.approx(result, abs=1e-6)


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_mulaw", "pcm_u8", "libopus"])
@pytest.mark.parametrize("samples", [CLEAN, CLEAN / 200, np.sin(np.arange(40_000) * 0.35) / 2], ids=range(3))
def test_clipping_is_not_detected_in_unclipped_audio(codec, samples):
    if codec == "pcm_u8" and samples.max() < 0.01:
        samples = samples * 30  # 8-bit quantisation would round this signal to zero
    assert restore_channel(compute_stats(encode_audio(samples, codec)), 0, Declipper.LPC)[1] == 0


def add_click(samples):
    return np.r_[samples[:100], 1, -1, samples[102:]]


@pytest.mark.parametrize(
    "encode_recording",
    [
        encode_audio,
        lambda x: encode_audio(x + 0.1),
        lambda x: encode_audio(add_click(x)),
        lambda x: encode_audio(x, "pcm_mulaw"),
        lambda x: encode_audio(x, "libopus", 24_000),
        lambda x: encode_audio(x, "aac", 24_000),
        lambda x: encode_audio(x, "libmp3lame", 32_000),
        lambda x: encode_audio(soxr.resample(x, 8000, 44_100), rate=44_100),
    ],
    ids=["plain", "offset", "click", "mu-law", "opus", "aac", "mp3", "resampled"],
)
def test_clipping_is_detected_after_encoding_or_postprocessing(encode_recording):
    assert (
        0.015 < restore_channel(compute_stats(encode_recording(clip_samples(CLEAN, 0.03))), 0, Declipper.LPC)[1] < 0.05
    )
