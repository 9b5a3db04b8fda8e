"""Run one workload without faults and again while killing each process; only the supervisor restarts them."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import httpx
import pytest
from sqlalchemy import select

from moodline.client import transfer
from moodline.client.device import DeviceClient
from moodline.client.outbox import REFUSED, SENT
from moodline.db.engine import open_transaction
from moodline.db.models import Alert, AlertStatus, Emotion, Job, Measurement, MoodScore, Recording, Task, get_utc_now
from moodline.infra.jobs.broker import get_redis
from moodline_cli.local_stack import launcher, processes
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, list_stored_and_known_objects, wait_until, wait_until_idle

pytestmark = pytest.mark.local
FIRST_DAY = get_utc_now().replace(hour=15, minute=0, second=0, microsecond=0) - timedelta(days=21)
TIMEOUT_S = 900


class SimulatedParticipant:
    """Upload through the reference client. Every third participant switches to manic speech."""

    def __init__(self, number, participant, directory):
        self.number = number
        self.participant = participant
        self.directory = directory / participant.id
        self.receipts = []
        self.device = DeviceClient.enrol_device(
            self.directory, participant.home.get_url("ingest"), participant.issue_enrolment_code(), "Chaos"
        )

    def upload_call(self, day, call_count):
        state = "manic" if self.number % 3 == 0 and day >= 0.6 * call_count else "euthymic"
        file = self.directory / "call.wav"
        file.write_bytes(generate_wav(5, state=state, seed=1000 * self.number + day))
        started_at = FIRST_DAY + timedelta(day)
        self.device.queue_recording(file, "personal", started_at)
        if day in (1, call_count - 1):
            rating = {"date": f"{started_at:%F}", "hamd": 2, "ymrs": 20 if state == "manic" else 1}
            wait_until(partial(self._post_rating, rating), TIMEOUT_S)
        wait_until(self._send_queued, TIMEOUT_S)

    def _post_rating(self, rating):
        try:
            return self.participant.clinician.post(f"{self.participant.path}/assessments", json=rating).is_success
        except httpx.TransportError:
            return time.sleep(0.5)

    def _send_queued(self):
        ((entry, state),) = self.device.send_queued()
        assert state != REFUSED, entry.message
        self.receipts += [entry.id] if state == SENT else []
        return state == SENT or time.sleep(0.5)

    def collect_outcome(self, db):
        def row_to_dict(row, *ids):
            return {c.name: getattr(row, c.name) for c in row.__table__.columns if c.name not in ("recording_id", *ids)}

        query = select(Recording, Measurement, Emotion, MoodScore).join(Measurement).join(Emotion).join(MoodScore)
        query = query.where(Recording.participant_id == self.participant.id, MoodScore.superseded_at.is_(None))
        rows = db.execute(query.order_by(Recording.started_at)).all()
        assert [str(row[0].id) for row in rows] == self.receipts, "each receipt ends as exactly one result"
        assert db.query(Recording).filter_by(participant_id=self.participant.id).count() == len(self.receipts)
        alerts = (
            db.query(Alert).filter_by(participant_id=self.participant.id).where(Alert.status != AlertStatus.CLEARED)
        )
        return {
            "calls": [(r.state, row_to_dict(m), row_to_dict(e), score.point) for r, m, e, score in rows],
            "alerts": sorted((a.kind, a.direction, a.since, a.until, a.summary, a.status) for a in alerts),
        }


def run_calls(simulators, call_count, faults=()):
    """Release uploads in batches, so that each fault occurs while uploads and jobs are in progress."""
    upload_permits = threading.Semaphore(0)
    batch_size = -(-len(simulators) * call_count // (len(faults) + 1))

    def run_simulator(simulator):
        for day in range(call_count):
            upload_permits.acquire()
            simulator.upload_call(day, call_count)

    with ThreadPoolExecutor(len(simulators)) as pool:
        futures = [pool.submit(run_simulator, simulator) for simulator in simulators]
        try:
            for fault_index, inject_fault in enumerate(faults):
                upload_permits.release(batch_size)
                expected_count = min((fault_index + random.random()) * batch_size, len(simulators) * call_count)
                wait_until(
                    lambda expected_count=expected_count: sum(len(c.receipts) for c in simulators) >= expected_count,
                    TIMEOUT_S,
                )
                inject_fault()
        finally:
            upload_permits.release(len(simulators) * call_count)
        for future in futures:
            future.result()


def kill_part(home, name):
    wait_until(lambda: launcher.is_responding(home, name), TIMEOUT_S)
    processes.stop_processes(home, {name: signal.SIGKILL})


def flush_redis(home):
    wait_until(lambda: launcher.is_responding(home, "redis"))
    get_redis().connection_pool.disconnect()
    get_redis().flushall()


@pytest.mark.parametrize(
    ("device_count", "call_count", "kill_count"),
    [(4, 5, 1), pytest.param(50, 20, 3, marks=[pytest.mark.slow, pytest.mark.chaos])],
)
def test_fault_injection_does_not_lose_duplicate_or_change_results(
    home, coordinator, clinician, tmp_path, monkeypatch, device_count, call_count, kill_count
):
    monkeypatch.setattr(transfer, "PART_BYTES", 350_000)  # so that many uploads use tus
    random.seed(7)
    faults = [partial(kill_part, home, name) for name in launcher.list_parts(home) * kill_count] + [
        partial(flush_redis, home)
    ]
    random.shuffle(faults)
    outcomes = []
    (_, preexisting_objects) = list_stored_and_known_objects()
    for injected_faults in ([], faults):
        simulators = [
            SimulatedParticipant(n, EnrolledParticipant(home, coordinator, clinician), tmp_path)
            for n in range(device_count)
        ]
        run_calls(simulators, call_count, injected_faults)
        wait_until(lambda: set(launcher.get_part_states(home).values()) == {"ready"})
        wait_until_idle(TIMEOUT_S)
        with open_transaction() as db:
            outcomes.append([simulator.collect_outcome(db) for simulator in simulators])
    assert outcomes[1] == outcomes[0]
    alerts = [alert[0] for outcome in outcomes[1] for alert in outcome["alerts"]]
    assert "high_ymrs" in alerts and (call_count < 20 or "speech" in alerts)

    with open_transaction() as db:  # expire the three-day reservations of killed processes now
        reservation_count = db.query(Job).filter_by(task=Task.DISCARD).update({"due_at": get_utc_now()})
    wait_until_idle(TIMEOUT_S)
    stored, known = list_stored_and_known_objects()
    assert stored - preexisting_objects == known - preexisting_objects
    print(
        f"\n{device_count * call_count} receipts, {len(faults)} faults, "
        f"{len(alerts)} alerts, {reservation_count} reservations lapsed"
    )
