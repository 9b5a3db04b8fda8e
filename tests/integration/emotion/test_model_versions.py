"""Emotion model training, registration, activation and rollback on a running stack."""

import pytest
from sqlalchemy import select

from moodline import analyze
from moodline.db.engine import open_transaction
from moodline.db.models import Account, Job, ModelActivation, MoodModelActivation, Recording, TrainedMoodModel
from moodline.domain.model_registry import get_active_version, install_default_model
from moodline.domain.roles import Role
from moodline.emotion.model import EmotionModel, load_model
from moodline.infra.jobs.scheduling import Priority
from moodline.infra.storage import object_store
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, create_staff, parse_error, stop_temporarily, wait_until, wait_until_idle


@pytest.mark.local
def test_timeline_uses_one_model_version_across_activation_and_rollback(
    home, participant, device, moodline, manifest, tmp_path
):
    researcher = create_staff(home, Role.RESEARCHER)
    old_model = load_model()
    moodline("emotion", "train", manifest, "--system=conv-pool", "--grid=1x8x4", "--epochs=2", "--out=run")
    new_model = load_model(tmp_path / "run/model.moodline")
    expected_activations = {}

    def upload_assessed_call(day):
        content = generate_wav(6, seed=day)
        recording_id = device.upload_audio(content, kind="assessment", started_at=f"2026-03-{day:02}T10:00:00Z")
        expected_activations[recording_id] = {
            model.version: analyze(content, model=model).activation for model in (old_model, new_model)
        }
        participant.post_assessment(f"2026-03-{day:02}")
        return recording_id

    def check_and_get_timeline_version():
        page = participant.get_resource("timeline")
        for entry in page["items"]:
            assert entry["activation"] in (None, expected_activations[entry["recording_id"]][page["model_version"]])
        return page["model_version"]

    expired_id, *_ = [upload_assessed_call(day) for day in (2, 9, 16)]
    original_timeline = participant.get_timeline()
    assert original_timeline[-1]["reason"] is None
    with open_transaction() as db:
        object_store.remove_object(db.get(Recording, expired_id).object_name)

    unevaluated = EmotionModel.from_networks(new_model.card.model_copy(update={"evaluation": {}}), new_model.networks)
    assert parse_error(researcher.post("/v1/models", content=unevaluated.content))[1] == "not_evaluated"
    assert parse_error(researcher.post("/v1/models", content=b"not a model"))[0] == 422
    assert assert_ok(researcher.post("/v1/models", content=new_model.content))["active"] is False
    assert participant.get_timeline() == original_timeline

    try:
        with stop_temporarily(home, "emotion"):
            assert_ok(researcher.post(f"/v1/models/{new_model.version}/activate"))
            with open_transaction() as db:
                wait_until(lambda: db.query(Job).filter_by(participant_id=participant.id, queue="emotion").count() == 2)
                assert {job.priority for job in db.query(Job).filter_by(queue="emotion")} == {Priority.BACKGROUND}
            assert participant.get_resource("timeline")["items"] == original_timeline
            with open_transaction() as db:  # simulate repeated worker failures on both jobs
                db.query(Job).filter_by(participant_id=participant.id, queue="emotion").update({"attempts": 9})
            (case,) = assert_ok(participant.clinician.get("/v1/caseload"))["items"]
            assert "again is failing" in case["reasons"][0]
            upload_assessed_call(23)
        wait_until(lambda: check_and_get_timeline_version() == new_model.version)
        assert [entry["reason"] for entry in participant.get_timeline()] == [
            "other_model",
            "no_baseline",
            "no_baseline",
            None,
        ]
        assert participant.get_timeline(model_version=old_model.version)[:3] == original_timeline
    finally:
        assert assert_ok(researcher.post("/v1/models/roll-back"))["version"] == old_model.version
    wait_until(lambda: check_and_get_timeline_version() == old_model.version)
    wait_until_idle()
    assert participant.get_timeline()[:3] == original_timeline
    assert participant.get_timeline()[3]["baseline_calls"] == 3
    assert parse_error(researcher.post("/v1/models/roll-back"))[0] == 409


@pytest.mark.parametrize("site_choice", [None, "emotion model", "mood model"])
def test_upgrade_activates_its_model_unless_the_site_depends_on_the_current_one(home, site_choice):
    shipped = load_model()
    upgraded = EmotionModel.from_networks(shipped.card.model_copy(update={"window_frames": 399}), shipped.networks)
    create_staff(home, Role.RESEARCHER)
    with open_transaction() as db:
        account_id = db.scalar(select(Account.id).limit(1))
        db.add(
            ModelActivation(
                model_version=shipped.version, activated_by=account_id if site_choice == "emotion model" else None
            )
        )
        mood_model = TrainedMoodModel(requested_by=account_id, published_systems=False, state="trained")
        db.add(mood_model)
        db.flush()
        db.add(
            MoodModelActivation(model_id=mood_model.id if site_choice == "mood model" else None, account_id=account_id)
        )

        install_default_model(db, upgraded)
        active_version = get_active_version(db)
        db.rollback()

    assert active_version == (shipped if site_choice else upgraded).version
