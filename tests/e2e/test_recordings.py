import numpy as np
import pyrage
import pytest

from moodline.audio.encode import encode_audio
from moodline.db.engine import open_transaction
from moodline.db.models import Job, KeptFeatures, MoodScore, Recording, RegisteredModel
from moodline.infra.storage import object_store
from moodline.infra.storage.arrays import read_arrays
from moodline.infra.storage.audio_store import AudioStore
from tests.support.audio_fixtures import generate_speech, generate_wav
from tests.support.factories import assert_ok, parse_error, wait_until_idle


def encode_two_channels():
    first_speech = generate_speech(2)
    second_speech = generate_speech(2, voice="cori")
    return encode_audio(np.stack([np.r_[first_speech, 0 * second_speech], np.r_[0 * first_speech, second_speech]]))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda: encode_audio(np.zeros(40_000)), "silent"),
        (lambda: encode_audio(np.random.default_rng(0).normal(0, 0.1, 40_000)), "no_speech"),
        (lambda: b"not audio at all", "undecodable"),
        (encode_two_channels, "two_talkers"),
    ],
)
def test_unscored_recording_reports_reason(participant, device, content, reason):
    recording = participant.wait_until_finished(device.upload_audio(content()))
    assert (recording["state"], recording["reason"]) == ("unscored", reason)
    (entry,) = participant.get_timeline()
    assert (entry["reason"], entry["message"], entry["activation"]) == (reason, recording["message"], None)


def test_enrolment_channel_selects_participant_audio(participant):
    recording_id = participant.create_device(captures="channel", channel=1).upload_audio(encode_two_channels())
    assert participant.wait_until_finished(recording_id)["state"] == "scored"
    assert (
        participant.get_resource(f"recordings/{recording_id}/analysis")["speech"][0][0] > len(generate_speech(2)) / 8000
    )


def test_mono_upload_from_two_channel_device_is_unscored_as_two_talkers(participant):
    assert (
        participant.wait_until_finished(
            participant.create_device(captures="channel", channel=0).upload_audio(generate_wav())
        )["reason"]
        == "two_talkers"
    )


def test_truncated_age_file_yields_authenticated_prefix(participant, device):
    ciphertext = device.encrypt_audio(generate_wav())
    recording_id = assert_ok(device.put_recording(ciphertext[: 3 * 65_552 + 5000]))["id"]
    assert participant.wait_until_finished(recording_id)["state"] == "scored"
    analysis = participant.get_resource(f"recordings/{recording_id}/analysis")
    assert (analysis["status"], analysis["duration_s"]) == ("partial", pytest.approx(3 * 65_536 / 16_000, abs=0.01))
    assert (
        participant.wait_until_finished(assert_ok(device.put_recording(ciphertext[:5000]))["id"])["reason"]
        == "undecryptable"
    )


def test_recording_encrypted_to_wrong_key_is_retained_and_retryable(participant, device):
    recording_id = assert_ok(
        device.put_recording(pyrage.encrypt(generate_wav(), [pyrage.x25519.Identity.generate().to_public()]))
    )["id"]
    assert participant.wait_until_finished(recording_id)["reason"] == "undecryptable"
    assert (
        assert_ok(participant.clinician.post(f"{participant.path}/recordings/{recording_id}/retry"))["state"]
        == "received"
    )
    assert participant.wait_until_finished(recording_id)["reason"] == "undecryptable"
    scored_id = participant.wait_until_finished(device.upload_audio(generate_wav()))["id"]
    assert parse_error(participant.clinician.post(f"{participant.path}/recordings/{scored_id}/retry"))[0] == 409


def test_swapped_objects_fail_checksum_verification(participant, device):
    first_id, second_id = (
        participant.wait_until_finished(device.upload_audio(text))["id"] for text in (b"one", b"two")
    )
    with open_transaction() as db:
        first_row = db.get(Recording, first_id)
        second_row = db.get(Recording, second_id)
        first_row.object_name, second_row.object_name = second_row.object_name, first_row.object_name
    assert_ok(participant.clinician.post(f"{participant.path}/recordings/{first_id}/retry"))
    assert "SHA-256 differs" in participant.wait_until_finished(first_id)["message"]


def test_baseline_uses_euthymic_calls_and_is_recomputed_after_correction(participant, device):
    for day, state in [("02", "euthymic"), ("09", "euthymic"), ("16", "manic")]:
        call = generate_wav(8, state=state, seed=int(day))
        last_id = device.upload_audio(call, kind="assessment", started_at=f"2026-03-{day}T10:00:00Z")
    device.upload_audio(generate_wav(), kind="assessment", started_at="1970-01-01T00:00:00Z")
    assert [entry["reason"] for entry in participant.get_timeline()] == ["time_suspect"] + ["no_baseline"] * 3

    assessment = participant.post_assessment("2026-03-02")
    _ = participant.post_assessment("2026-03-09")
    suspect, *_, manic = participant.get_timeline()
    assert suspect["activation"] is not None
    assert (manic["reason"], manic["baseline_calls"], manic["label_rule"]) == (None, 2, "2018")
    assert manic["activation_z"] > 0.5

    correction = {"date": "2026-03-02", "hamd": 20, "ymrs": 1, "version": 1}
    assert_ok(participant.clinician.put(f"{participant.path}/assessments/{assessment['id']}", json=correction))
    assert participant.get_timeline()[-1]["reason"] == "no_baseline"
    with open_transaction() as db:
        stored_z_scores = [score.point["activation_z"] for score in db.query(MoodScore).filter_by(recording_id=last_id)]
    assert manic["activation_z"] in stored_z_scores

    assert_ok(participant.clinician.patch(f"{participant.path}/recordings/{last_id}", json={"excluded": True}))
    assert participant.get_timeline()[-1]["reason"] == "excluded"


def test_object_store_contains_only_referenced_objects(participant, device):
    recording_id = participant.wait_until_finished(device.upload_audio(generate_wav()))["id"]
    wait_until_idle()
    with open_transaction() as db:
        referenced_names = {
            name for model in (Recording, KeptFeatures, RegisteredModel, Job) for (name,) in db.query(model.object_name)
        }
        times, *mels = read_arrays(
            AudioStore.from_participant(db, participant.id),
            db.get(KeptFeatures, (recording_id, "log-mel-1")).object_name,
        )
    assert {
        stored_object.object_name
        for stored_object in object_store.get_client().list_objects("moodline", recursive=True)
    } <= referenced_names
    assert [mel.shape[1] for mel in mels] == [40] * len(times)
