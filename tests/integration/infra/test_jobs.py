import signal

import pytest

from moodline.db.engine import open_transaction
from moodline.db.models import Job, Task
from moodline.domain.pipeline import make_stage_handler
from moodline.infra.jobs import runner
from moodline.infra.jobs.broker import get_redis
from moodline.infra.jobs.scheduling import MAX_ATTEMPTS
from moodline.infra.storage.object_store import StoreUnavailableError
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, parse_error, stop_temporarily, wait_until

pytestmark = pytest.mark.local


def make_failing_handler(error):
    @make_stage_handler
    def raise_error(db, recording, audio_store, inputs):
        raise error

    return {Task.MEASURE: raise_error}


def run_measure_job(handlers):
    with open_transaction() as db:
        db.query(Job).filter_by(task=Task.MEASURE).update({"due_at": "2020-01-01"})
    runner.run_job(runner.claim_job("features", [Task.MEASURE]), handlers)


def test_job_retries_on_outage_fails_after_max_attempts_and_can_be_retried(home, participant, device):
    with stop_temporarily(home, "features"):
        recording_id = device.upload_audio(generate_wav())
        wait_until(lambda: participant.get_resource(f"recordings/{recording_id}")["state"] == "prepared")
        assert parse_error(participant.clinician.get(f"{participant.path}/recordings/{recording_id}/analysis")) == (
            409,
            "not_ready",
            True,
        )
        for _ in range(10):
            run_measure_job(make_failing_handler(StoreUnavailableError()))
        for _ in range(MAX_ATTEMPTS):
            run_measure_job(make_failing_handler(ValueError()))
        assert participant.get_resource(f"recordings/{recording_id}")["state"] == "prepared"
        run_measure_job(make_failing_handler(ValueError()))
        assert [participant.get_resource(f"recordings/{recording_id}")[name] for name in ("state", "reason")] == [
            "failed",
            "worker_failed",
        ]

        assert_ok(participant.clinician.post(f"{participant.path}/recordings/{recording_id}/retry"))
        withdrawn_id = device.upload_audio(generate_wav(), kind="assessment")
        wait_until(lambda: participant.get_resource(f"recordings/{withdrawn_id}")["state"] == "prepared")
        assert_ok(participant.coordinator.delete(f"{participant.path}/consents/assessment_calls"))
        get_redis().flushall()
    assert participant.wait_until_finished(recording_id)["state"] == "scored"
    assert participant.wait_until_finished(withdrawn_id)["reason"] == "no_consent"


def test_upload_succeeds_without_redis_and_sweeper_dispatches_job(home, participant, device):
    with stop_temporarily(home, "redis", signal.SIGKILL):
        recording_id = device.upload_audio(generate_wav())
    assert participant.wait_until_finished(recording_id)["state"] == "scored"


@pytest.mark.parametrize("server", ["minio", "postgres"])
def test_upload_returns_503_while_storage_is_down(home, participant, device, server):
    ciphertext = device.encrypt_audio(generate_wav())
    with stop_temporarily(home, server, signal.SIGINT):
        response = device.put_recording(ciphertext)
        assert parse_error(response) == (503, "unavailable", True)
        assert response.headers["Retry-After"]
    assert participant.get_resource("recordings")["items"] == []
    assert participant.wait_until_finished(assert_ok(device.put_recording(ciphertext))["id"])["state"] == "scored"
