from datetime import timedelta

import numpy as np

from moodline.audio.encode import encode_audio
from moodline.db.models import get_utc_now
from tests.support.audio_fixtures import generate_speech


def test_three_calls_in_overwhelming_noise_raise_a_bad_uploads_alert(participant, device):
    for index in range(3):
        speech = generate_speech(seed=index)
        noisy = speech + np.random.default_rng(index).normal(0, 1.4 * speech.std(), len(speech))
        started_at = get_utc_now() - timedelta(hours=3 - index)
        device.upload_audio(encode_audio(noisy / np.abs(noisy).max()), started_at=started_at.isoformat())

    assert [entry["reason"] for entry in participant.get_timeline()] == ["poor_conditions"] * 3
    (alert,) = participant.list_alerts()
    assert alert["kind"] == "bad_uploads"
    assert "(poor conditions)" in alert["summary"]
