import re
from uuid import uuid4

from moodline.audio.options import PIPELINE_REVISION
from moodline.audio.status import Status
from moodline.db.engine import open_transaction
from moodline.db.models import Emotion, Measurement, Recording, RecordingState, get_utc_now
from moodline.domain.model_registry import get_active_version
from moodline.domain.roles import Role
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import (
    EnrolledParticipant,
    assert_ok,
    create_staff,
    parse_error,
    wait_until,
    wait_until_idle,
)
from tests.support.synthetic_cohort import build_cohort


def store_analysed_recordings(participant, synthetic_participant):
    """Insert synthetic analysis results directly, because processing a cohort's audio would take minutes."""
    device = participant.create_device().id
    with open_transaction() as db:
        for call in synthetic_participant.calls:
            recording_fields = {
                "participant_id": participant.id,
                "device_id": device,
                "kind": call.kind,
                "started_at": call.started_at,
            }
            recording_id = uuid4()
            db.add(
                Recording(
                    id=recording_id,
                    **recording_fields,
                    utc_offset_s=0,
                    time_suspect=False,
                    sha256="",
                    size=0,
                    state=RecordingState.ANALYSED,
                )
            )
            db.flush()
            result_fields = {"recording_id": recording_id, "pipeline_version": "test"}
            db.add(Measurement(**result_fields, status=Status.OK, speech=[], **vars(call.acoustics)))
            profile = {name: vars(spread) for name, spread in call.profile.items()}
            db.add(
                Emotion(
                    **result_fields,
                    model_version=get_active_version(db),
                    revision=PIPELINE_REVISION,
                    segments=[vars(segment) for segment in call.segments],
                    profile=profile,
                )
            )
    for rating in synthetic_participant.ratings:
        participant.post_assessment(rating.day.isoformat(), rating.hamd, rating.ymrs)
    assert_ok(participant.coordinator.put(f"{participant.path}/consents/research"))


def test_only_validated_mood_model_is_activated_and_scores_only_later_recordings(
    home, participant, device, moodline, tmp_path
):
    researcher = create_staff(home, Role.RESEARCHER)
    assert_ok(participant.coordinator.put(f"{participant.path}/consents/research"))
    earlier_ids = [
        device.upload_audio(generate_wav(8, seed=n), kind="assessment", started_at=f"2026-03-0{n}T10:00:00Z")
        for n in range(1, 5)
    ]
    wait_until_idle()
    output = moodline("mood", "report", "--records", home.get_url("records"), MOODLINE_TOKEN=researcher.token).stdout
    assert "It takes 5 people" in output
    assert "not fit for use" in (tmp_path / "mood-report.html").read_text()
    with open_transaction() as db:
        assert set(db.get(Measurement, earlier_ids[0]).published_rhythm) == {"plain", "rbar", "whole"}
    (unvalidated_model,) = assert_ok(researcher.get("/v1/mood-models"))["items"]
    assert parse_error(researcher.post(f"/v1/mood-models/{unvalidated_model['id']}/activate")) == (
        409,
        "not_fit",
        False,
    )

    for synthetic_participant in build_cohort(6, effect=3):
        store_analysed_recordings(
            EnrolledParticipant(home, participant.coordinator, participant.clinician), synthetic_participant
        )
    path = f"/v1/mood-models/{assert_ok(researcher.post('/v1/mood-models'))['id']}"
    wait_until(lambda: assert_ok(researcher.get(path))["state"] == "trained")
    assert assert_ok(researcher.post(f"{path}/activate"))["active"]
    device.upload_audio(generate_wav(8, state="manic"), started_at=get_utc_now().isoformat())
    wait_until_idle()
    assert_ok(researcher.post("/v1/mood-models/deactivate"))
    device.upload_audio(generate_wav(8), started_at=get_utc_now().isoformat())

    *_, before, while_active, after = participant.get_timeline()
    assert before["score"] is not None and before["probabilities"] is after["probabilities"] is None
    manic = while_active["probabilities"]["manic"]
    depressed = while_active["probabilities"]["depressed"]
    assert depressed["value"] < manic["low"] < manic["value"] < manic["high"]
    report = participant.clinician.get(while_active["report"]).text
    assert "Manic: fit for use" in report and re.search(r"Person \d", report) and "P-" not in report.split("base64")[0]
