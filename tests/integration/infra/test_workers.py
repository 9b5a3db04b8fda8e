import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import text

from moodline.db.engine import open_transaction
from moodline.db.models import Job, Task
from moodline.infra.jobs import runner
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline_cli.local_stack import launcher, processes
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import SETTINGS, EnrolledParticipant, stop_temporarily, wait_until, wait_until_idle

pytestmark = pytest.mark.local
HANG_TIME = "2026-03-02T10:01:00Z"
CRASH_TIME = "2026-03-02T10:02:00Z"
DELAY_TIME = "2026-03-02T10:03:00Z"


@contextmanager
def run_misbehaving_worker(home, **settings):
    command = [sys.executable, Path(__file__).with_name("misbehaving_worker.py")]
    with subprocess.Popen(command, env=launcher.build_environment(home, "features", SETTINGS | settings)) as process:
        try:
            yield process
        finally:
            process.kill()


def count_attempts(recording):
    with open_transaction() as db:
        return db.query(Job.attempts).filter_by(recording_id=recording, task=Task.MEASURE).scalar()


@pytest.mark.slow
def test_hung_job_blocks_no_other_is_released_on_sigterm_and_fails_at_its_time_limit(home, participant, device):
    other = EnrolledParticipant(home, participant.coordinator, participant.clinician)
    with stop_temporarily(home, "features"):
        with run_misbehaving_worker(home, MOODLINE_STOP_S="0.2") as worker:
            hung = device.upload_audio(generate_wav(1), started_at=HANG_TIME)
            wait_until(lambda: count_attempts(hung))
            assert other.wait_until_finished(other.create_device().upload_audio(generate_wav()))["state"] == "scored"
            assert count_attempts(hung) == 1
            worker.send_signal(signal.SIGTERM)
            assert worker.wait(20) == 0
        assert count_attempts(hung) == 0
        with run_misbehaving_worker(home, MOODLINE_JOB_S="0.3", MOODLINE_SWEEP_S="0.1", MOODLINE_RETRY_S="0.02"):
            crashing = device.upload_audio(generate_wav(1), started_at=CRASH_TIME)
            assert [participant.wait_until_finished(id)["reason"] for id in (hung, crashing)] == ["worker_failed"] * 2
    for id in (hung, crashing):
        participant.clinician.post(f"{participant.path}/recordings/{id}/retry")
        assert participant.wait_until_finished(id)["state"] == "scored"


def test_busy_worker_resumes_after_redis_restarts(home, participant, device):
    devices = [device, EnrolledParticipant(home, participant.coordinator, participant.clinician).create_device()]
    with stop_temporarily(home, "features"), run_misbehaving_worker(home):
        slow = [device.upload_audio(generate_wav(1), started_at=DELAY_TIME) for device in devices]
        wait_until(lambda: all(map(count_attempts, slow)))
        processes.stop_processes(home, {"redis": signal.SIGKILL})
        wait_until(lambda: not any(map(count_attempts, slow)))
        time.sleep(0.5)  # for the acknowledgements, which find no Redis
        launcher.start_part(home, "redis")
        later = device.upload_audio(generate_wav(1))
        wait_until(lambda: participant.get_resource(f"recordings/{later}")["state"] == "scored", 60)


@pytest.mark.slow
def test_time_limit_terminates_a_hung_job_after_redis_restarts(home, participant, device):
    with stop_temporarily(home, "features"), run_misbehaving_worker(home, MOODLINE_JOB_S="6"):
        hung = device.upload_audio(generate_wav(1), started_at=HANG_TIME)
        wait_until(lambda: count_attempts(hung))
        processes.stop_processes(home, {"redis": signal.SIGKILL})
        launcher.start_part(home, "redis")
        wait_until(lambda: count_attempts(hung) > 1, 60)
    assert participant.wait_until_finished(hung)["state"] == "scored"


@pytest.mark.slow
def test_worker_that_consumes_no_messages_exits_with_1(home):
    with stop_temporarily(home, "features"), run_misbehaving_worker(home, STALLED="yes") as worker:
        assert worker.wait(60) == 1


def test_new_recording_precedes_another_devices_backlog_and_rescoring(home, participant, device):
    other = EnrolledParticipant(home, participant.coordinator, participant.clinician).create_device()
    earlier = participant.wait_until_finished(device.upload_audio(generate_wav(1)))["id"]
    with stop_temporarily(home, "preprocessing"):
        with open_transaction() as db:
            enqueue_job(
                db, Task.PREPARE, priority=Priority.BACKGROUND, participant_id=participant.id, recording_id=earlier
            )
        backlog = [device.upload_audio(bytes([n])) for n in range(4)]
        new = other.upload_audio(b"a call")
        order = [str(runner.claim_job("preprocessing", [Task.PREPARE]).recording_id) for _ in range(6)]
        assert order == [backlog[0], new, *backlog[1:], earlier]
    wait_until_idle()


def test_newer_schema_lets_running_services_continue_and_prevents_new_starts(home, participant, device, moodline):
    def execute_sql(statement):
        with open_transaction() as db:
            return db.execute(text(statement))

    known = execute_sql("SELECT version_num FROM alembic_version").scalar()
    execute_sql("ALTER TABLE jobs ADD COLUMN later text; UPDATE alembic_version SET version_num = '9999'")
    later = "INSERT INTO jobs (task, queue, priority, due_at, attempts) VALUES ('mood.later', 'mood', 0, now(), 0)"
    try:
        execute_sql(later)
        assert participant.wait_until_finished(device.upload_audio(generate_wav(1)))["state"] == "scored"
        assert execute_sql("SELECT attempts FROM jobs WHERE task = 'mood.later'").scalar() == 0
        for command in (["serve", "mood"], ["migrate"]):
            assert "later Moodline" in moodline(*command, status=1).stderr
    finally:
        execute_sql(f"DELETE FROM jobs WHERE task = 'mood.later'; UPDATE alembic_version SET version_num = '{known}'")
        execute_sql("ALTER TABLE jobs DROP COLUMN later")
