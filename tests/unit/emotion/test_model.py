import pickle

import numpy as np
import onnx
import pytest

from moodline import analyze
from moodline.audio.encode import encode_audio
from moodline.emotion.model import DEFAULT_MODEL, EmotionModel, ModelError, load_model
from tests.support.audio_fixtures import generate_speech, generate_wav

FEATURES = load_model().features(generate_speech(1).astype(np.float32))


def test_default_model_is_under_10_mb_and_holds_out_test_speakers():
    speakers = load_model().card.speakers
    assert DEFAULT_MODEL.stat().st_size < 10_000_000
    assert len(speakers["test"]) == 15
    assert load_model().find_training_speakers({*speakers["test"], speakers["train"][0]}) == {speakers["train"][0]}


@pytest.mark.parametrize("voice", ["john", "cori", "ljspeech"])
def test_manic_speech_has_higher_activation_than_depressed_speech(voice):
    manic, depressed = (analyze(generate_wav(6, voice=voice, state=state)) for state in ("manic", "depressed"))
    assert manic.activation > depressed.activation + 0.1


def test_silence_padding_does_not_change_activation():
    clip = generate_speech(1)
    unpadded, padded = (analyze(encode_audio(x), whole=True) for x in (clip, np.pad(clip, 80_000)))
    assert padded.activation == pytest.approx(unpadded.activation, abs=0.15)


def test_model_rejects_pickle():
    with pytest.raises(ModelError, match="not a Moodline emotion model"):
        EmotionModel(pickle.dumps({"weights": []}))


def test_model_rejects_external_data_and_corrupt_network():
    network = onnx.load_model_from_string(load_model().networks[0])
    network.graph.initializer[0].external_data.add(key="location", value="weights.bin")
    for content, expected_error in [(network.SerializeToString(), "outside files"), (b"damaged", "damaged")]:
        with pytest.raises(ModelError, match=expected_error):
            EmotionModel.from_networks(load_model().card, [content]).predict(FEATURES)
