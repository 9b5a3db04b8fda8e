from datetime import timedelta

import pytest
from sqlalchemy import update

from moodline.db.engine import open_transaction
from moodline.db.models import Emotion, get_utc_now
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, wait_until, wait_until_idle
from tests.support.rating_requests import rate_suicide_item


def get_caseload_entry(participant):
    (entry,) = assert_ok(participant.clinician.get("/v1/caseload"))["items"]
    return entry


@pytest.fixture
def recording_ids(participant, device):
    """Upload enough recent recordings for the standing `no_alert` and return their IDs."""
    ids = [
        device.upload_audio(generate_wav(7, seed=day), started_at=(get_utc_now() - timedelta(day)).isoformat())
        for day in (4, 3, 2, 1)
    ]
    wait_until_idle()
    assert get_caseload_entry(participant)["standing"] == "no_alert"
    return ids


def test_caseload_reports_withdrawn_consent_immediately(participant, recording_ids):
    assert_ok(participant.coordinator.delete(f"{participant.path}/consents/personal_calls"))
    entry = get_caseload_entry(participant)
    assert entry["standing"] == "no_data"
    assert "Consent to record personal calls was withdrawn" in entry["reasons"][0]
    assert "was withdrawn" in participant.clinician.get(f"/participants/{participant.id}").text


def test_caseload_reports_scoring_failure_and_rating_alert_is_not_delayed(participant, recording_ids, isolated_paging):
    with open_transaction() as db:
        emotion = db.query(Emotion).filter_by(recording_id=recording_ids[0]).one()
        segments = emotion.segments
        emotion.segments = [{"unknown_field": 0}]
    try:
        participant.post_assessment("2026-01-05")
        wait_until(
            lambda: (
                get_caseload_entry(participant)["reasons"] == ["Scoring their calls is failing and is being retried."]
            )
        )
        assert get_caseload_entry(participant)["standing"] == "no_data"
        rate_suicide_item(participant, 3)
        wait_until(lambda: get_caseload_entry(participant)["standing"] == "urgent")
    finally:
        with open_transaction() as db:
            db.execute(update(Emotion).filter_by(recording_id=recording_ids[0]).values(segments=segments))
    wait_until(lambda: len(get_caseload_entry(participant)["reasons"]) == 1)
