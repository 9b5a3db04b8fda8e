import kaldi_native_fbank as kaldi
import numpy as np
import opensmile
import pytest
import torch

from moodline.features.sets import EGEMAPS, FEATURE_SETS, LOG_MEL
from moodline.features.whisper_mel import BANDS, compute_whisper_mel
from tests.support.audio_fixtures import generate_speech

SPEECH = generate_speech(1).astype(np.float32)


def test_log_mel_matches_kaldi():
    options = kaldi.FbankOptions()
    options.frame_opts.samp_freq = 8000
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 40
    filter_bank = kaldi.OnlineFbank(options)
    filter_bank.accept_waveform(8000, (SPEECH * 32768).tolist())
    filter_bank.input_finished()
    assert LOG_MEL(SPEECH) == pytest.approx(
        np.array([filter_bank.get_frame(i) for i in range(filter_bank.num_frames_ready)]), abs=2e-3
    )


def test_whisper_mel_matches_slaney_filter_bank_on_torch_stft():
    options = kaldi.MelBanksOptions()
    frame_options = kaldi.FrameExtractionOptions()
    options.num_bins = 80
    options.low_freq = 0
    options.is_librosa = True
    frame_options.round_to_power_of_two = False
    filters = kaldi.MelBanks(options, frame_options, 1.0).get_matrix()[:BANDS, :101]
    spectrum = torch.stft(
        torch.tensor(SPEECH), 200, 80, window=torch.hann_window(200), pad_mode="constant", return_complex=True
    )
    actual = compute_whisper_mel(SPEECH)
    assert actual == pytest.approx(np.log10(filters @ spectrum.abs().numpy() ** 2).T[: len(actual)], abs=2e-3)


def test_egemaps_matches_opensmile():
    expected = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02).process_signal(SPEECH, 8000)
    assert (EGEMAPS(SPEECH) == expected.to_numpy()).all()


@pytest.mark.parametrize("name", FEATURE_SETS)
@pytest.mark.parametrize("samples", [np.zeros(4000), SPEECH[8000:8100], SPEECH * 100], ids=["zeros", "short", "loud"])
def test_feature_set_values_are_finite(name, samples):
    values = FEATURE_SETS[name](samples.astype(np.float32))
    assert len(values) and np.isfinite(values).all()
