"""An upgrade of the pipeline, simulated by marking a participant's results as those of revision 1."""

from datetime import timedelta

import pytest
from sqlalchemy import select, update

from moodline.db.engine import open_transaction
from moodline.db.models import Alert, Emotion, Job, Measurement, MoodScore, Recording, ShownModel, get_utc_now
from moodline.domain.reanalysis import ReanalysisProgress, measure_reanalysis_progress, schedule_reanalysis
from moodline.domain.roles import Role
from moodline.infra.jobs.scheduling import Priority
from moodline.infra.storage.object_store import discard_object
from moodline_cli.diagnosis import find_platform_problems
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, create_staff, stop_temporarily, wait_until, wait_until_idle

OLD_PIPELINE = "1/lpc/neural"
STATES = ["euthymic"] * 5 + ["manic"] * 4


def upload_call(device, index, state="euthymic"):
    started_at = (get_utc_now() - timedelta(days=len(STATES) - index, hours=5 - index / 3)).isoformat()
    return device.upload_audio(generate_wav(8, state=state, seed=index), kind="assessment", started_at=started_at)


def upload_history(participant, device, states):
    recording_ids = [upload_call(device, index, state) for index, state in enumerate(states)]
    participant.post_assessment((get_utc_now() - timedelta(days=len(STATES) - 3)).date().isoformat())
    wait_until_idle()
    return recording_ids


def downgrade_results(participant, expired_ids=()):
    recording_ids = select(Recording.id).filter_by(participant_id=participant.id)
    old_values = {
        Measurement: {"pipeline_version": OLD_PIPELINE, "prosody": None, "conditions": None},
        Emotion: {"pipeline_version": OLD_PIPELINE, "revision": 1},
        MoodScore: {"revision": 1},
    }
    with open_transaction() as db:
        for table, values in old_values.items():
            db.execute(update(table).where(table.recording_id.in_(recording_ids)).values(**values))
        db.execute(update(ShownModel).filter_by(participant_id=participant.id).values(revision=1))
        for recording in db.scalars(select(Recording).where(Recording.id.in_(expired_ids))):
            discard_object(db, recording.object_name)
            recording.object_name = None
    return participant.get_timeline()


def start_reanalysis():
    with open_transaction() as db:
        schedule_reanalysis(db)


def list_job_priorities(participant):
    with open_transaction() as db:
        return db.scalars(select(Job.priority).filter_by(participant_id=participant.id, queue="emotion")).all()


def list_speech_alert_statuses(participant):
    with open_transaction() as db:
        return db.scalars(select(Alert.status).filter_by(participant_id=participant.id, kind="speech")).all()


@pytest.mark.local
def test_reanalysis_shows_progress_keeps_old_scores_and_builds_its_own_baseline(home, participant, device):
    recording_ids = upload_history(participant, device, STATES[:5])
    old_timeline = downgrade_results(participant, expired_ids=recording_ids[:1])

    with stop_temporarily(home, "emotion"):
        start_reanalysis()
        wait_until(lambda: list_job_priorities(participant) == [Priority.BACKGROUND] * 4)
        with open_transaction() as db:
            assert measure_reanalysis_progress(db) == ReanalysisProgress(participants_left=1, calls_left=4)
        assert any("analysed again: 4 calls" in problem.what for problem in find_platform_problems()[1])
        shown_scores = [entry["score"] for entry in participant.get_resource("timeline")["items"]]
        assert shown_scores == [entry["score"] for entry in old_timeline]
        upload_call(device, 5)

    timeline = participant.get_timeline()
    assert timeline[0] == old_timeline[0]
    assert {entry["pipeline_version"] for entry in timeline[1:]} == {"2/lpc/neural"}
    assert all(entry["prosody"]["articulation_rate"] > 2 for entry in timeline[1:])
    assert timeline[4]["baseline_calls"] == old_timeline[4]["baseline_calls"] - 1
    assert timeline[5]["score"] is not None
    recorded_scores = [entry["score"] for entry in participant.get_timeline(pipeline_revision=1)]
    assert recorded_scores == [*shown_scores, None]


@pytest.mark.local
def test_episode_found_by_reanalysis_pages_only_when_a_new_call_continues_it(home, participant, device, webhook):
    upload_history(participant, device, STATES)
    downgrade_results(participant)
    researcher = create_staff(home, Role.RESEARCHER)
    with open_transaction() as db:
        db.execute(update(Alert).filter_by(participant_id=participant.id, kind="speech").values(status="cleared"))
    try:
        review = assert_ok(researcher.get("/v1/speech-alerts"))
        assert_ok(researcher.put("/v1/speech-alerts", json=review | {"shown": True}))
        start_reanalysis()
        (alert,) = participant.list_alerts()
        assert (alert["direction"], alert["pages"]) == ("manic", False)
        assert participant.list_notifications(webhook) == []

        upload_call(device, len(STATES), "manic")
        assert len(wait_until(lambda: participant.list_notifications(webhook))) == 1
    finally:
        assert_ok(researcher.put("/v1/speech-alerts", json={"shown": False}))


def test_alert_stays_open_when_only_its_baseline_has_expired(participant, device):
    recording_ids = upload_history(participant, device, STATES)
    downgrade_results(participant, expired_ids=recording_ids[:4])
    with open_transaction() as db:
        alert = db.scalars(select(Alert).filter_by(participant_id=participant.id, kind="speech")).one()
        alert.evidence = {"calls": alert.evidence["calls"][-1:]}

    start_reanalysis()
    timeline = participant.get_timeline()

    assert list_speech_alert_statuses(participant) == ["open"]
    assert participant.get_timeline(model_version=timeline[-1]["model_version"]) == timeline


def test_participant_with_expired_audio_keeps_history_and_alert_and_builds_a_new_baseline(participant, device):
    old_timeline = downgrade_results(participant, expired_ids=upload_history(participant, device, STATES))

    def list_caseload_reasons():
        wait_until_idle()
        return " ".join(assert_ok(participant.clinician.get("/v1/caseload"))["items"][0]["reasons"])

    start_reanalysis()

    assert participant.get_timeline() == old_timeline
    assert list_speech_alert_statuses(participant) == ["open"]
    assert "Building a new baseline" in list_caseload_reasons()
    for index in range(4):
        device.upload_audio(
            generate_wav(8, seed=index), started_at=(get_utc_now() - timedelta(minutes=20 - index)).isoformat()
        )
    assert [entry["reason"] for entry in participant.get_timeline()[-4:]] == ["no_baseline"] * 3 + [None]
    assert "Building a new baseline" not in list_caseload_reasons()
