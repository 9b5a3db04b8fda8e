from datetime import timedelta

import pytest
from sqlalchemy import select

from moodline.db.cascades import OWNER_COLUMNS, list_participant_tables
from moodline.db.engine import open_transaction
from moodline.db.models import Base, KeptFeatures, Recording, TrainedMoodModel, TrainingState, get_utc_now
from moodline.infra.storage import object_store
from tests.integration.ingest.test_tus import create_upload, patch_upload
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, parse_error, wait_until, wait_until_idle

NON_PARTICIPANT_TABLES = {
    *("backups", "channel_states", "revocations"),
    "emotion_trainings",
    *("accounts", "api_tokens", "attempts", "invitations", "sign_ins"),
    *("emotion_models", "model_activations", "mood_model_activations", "speech_alert_switches"),
}
PSEUDONYMOUS_TABLES = {"audit_events", "emergency_accesses", "erasures", "mood_models"}


def test_every_table_is_erased_or_explicitly_exempt():
    """A new table must cascade from its participant, or be listed here with a reason."""
    erased = {"participants", *(table.name for table in list_participant_tables())}
    assert set(Base.metadata.tables) - erased == NON_PARTICIPANT_TABLES | PSEUDONYMOUS_TABLES
    assert not [
        name for name in NON_PARTICIPANT_TABLES if set(OWNER_COLUMNS) & set(Base.metadata.tables[name].columns.keys())
    ]


@pytest.mark.local
def test_erasure_deletes_key_objects_and_rows_and_returns_report(home, participant, device):
    other_participant = EnrolledParticipant(home, participant.coordinator, participant.clinician)
    retained_id = other_participant.create_device().upload_audio(b"a call")
    recording_id = device.upload_audio(generate_wav())
    ciphertext = device.encrypt_audio(bytes(1000))
    patch_upload(device, create_upload(device, ciphertext).headers["Location"], 0, ciphertext[:500])
    participant.post_assessment("2026-03-02", 20, 1, note="Low")
    wait_until_idle()
    with open_transaction() as db:
        objects = [
            db.get(Recording, recording_id).object_name,
            db.get(KeptFeatures, (recording_id, "log-mel-1")).object_name,
        ]
        model_fields = {
            "requested_by": participant.clinician.id,
            "published_systems": False,
            "participant_ids": [participant.id, other_participant.id],
        }
        model = TrainedMoodModel(state=TrainingState.FAILED, **model_fields)
        db.add(model)

    assert (
        parse_error(participant.coordinator.post(f"{participant.path}/erasure", json={"code": "someone else"}))[0]
        == 422
    )
    erasure = assert_ok(
        participant.coordinator.post(
            f"{participant.path}/erasure", json={"code": assert_ok(participant.clinician.get(participant.path))["code"]}
        )
    )
    report = wait_until(lambda: assert_ok(participant.coordinator.get(f"/v1/erasures/{erasure['id']}"))["report"], 30)

    assert (report["objects"], report["mood_models_trained_on_them"]) == (3, [str(model.id)])
    assert {"participant_keys", "assessments", "recordings", "emotions", "alerts", "uploads"} <= set(report["rows"])
    assert not any(map(object_store.has_object, objects))
    with open_transaction() as db:
        rows = {name: str(db.execute(select(table)).all()) for name, table in Base.metadata.tables.items()}
        db.delete(db.get(TrainedMoodModel, model.id))
    assert {
        name
        for name, table_text in rows.items()
        if any(id in table_text for id in (participant.id, device.id, recording_id))
    } == {
        "audit_events",
        "erasures",
    }
    assert (home.backups / "erasures" / participant.id).exists()
    assert other_participant.wait_until_finished(retained_id)["reason"] == "undecodable"


def test_retention_deletes_expired_audio_and_keeps_scores(participant, device):
    expired_id, recent_id = (device.upload_audio(generate_wav(seed=seed)) for seed in range(2))
    before = participant.get_timeline()
    with open_transaction() as db:
        names = [db.get(Recording, id).object_name for id in (expired_id, recent_id)] + [
            db.get(KeptFeatures, (expired_id, "log-mel-1")).object_name
        ]
        db.get(Recording, expired_id).received_at = get_utc_now() - timedelta(days=31)
    wait_until(lambda: [object_store.has_object(name) for name in names] == [False, True, False], 30)
    assert participant.get_timeline() == before
