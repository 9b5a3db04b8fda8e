import time
from datetime import timedelta
from itertools import count
from statistics import median

import psutil
import pytest
from sqlalchemy import text

from moodline.db.engine import open_transaction
from moodline.db.models import get_utc_now
from moodline_cli.local_stack import processes
from moodline_cli.services import SERVICES
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, create_client, wait_until_idle

pytestmark = [pytest.mark.soak, pytest.mark.local]
DURATION_MINUTES = 30
CALLS_PER_PARTICIPANT = 30


def measure_usage(home):
    usage = {}
    for name in SERVICES:
        main_process = processes.find_running_process(home, name)
        process_tree = [main_process, *main_process.children(recursive=True)]
        usage[name, "MB"] = sum(psutil.Process.memory_full_info(process).pss for process in process_tree) / 1e6
        usage[name, "open files and sockets"] = sum(process.num_fds() for process in process_tree)
    with open_transaction() as db:
        return usage | {("postgres", "connections"): db.scalar(text("SELECT count(*) FROM pg_stat_activity"))}


def test_memory_and_connection_counts_do_not_grow(home, coordinator, clinician):
    """Upload once a second, with reads, rejected uploads and metric scrapes. The first third is warm-up."""
    started = time.monotonic()
    readings = []
    pids = [processes.find_running_process(home, name).pid for name in SERVICES]
    for number in count():
        elapsed_s = time.monotonic() - started
        if elapsed_s > DURATION_MINUTES * 60:
            break
        day = number % CALLS_PER_PARTICIPANT
        if day == 0:
            participant = EnrolledParticipant(home, coordinator, clinician)
            device = participant.create_device()
            wait_until_idle()
            readings.append((elapsed_s / (DURATION_MINUTES * 60), measure_usage(home)))
            for name in SERVICES:
                assert create_client(home.get_url(f"{name}-monitor")).get("/metrics").is_success
        device.upload_audio(
            generate_wav(2 + number % 5, seed=number),
            started_at=(get_utc_now() - timedelta(CALLS_PER_PARTICIPANT - day)).isoformat(),
        )
        assert device.put_recording(b"not age").status_code == 422
        assert_ok(device.http.post("/v1/heartbeat"))
        participant.get_resource("timeline")
        time.sleep(max(0, number + 1 - (time.monotonic() - started)))
    assert pids == [processes.find_running_process(home, name).pid for name in SERVICES]
    growing_metrics = []
    for key in readings[0][1]:
        middle, last = (
            median(reading[key] for elapsed_fraction, reading in readings if n <= 3 * elapsed_fraction < n + 1)
            for n in (1, 2)
        )
        print(f"{' '.join(key)}: {middle:.0f} in the second third, {last:.0f} in the last")
        growing_metrics += [key] if last > 1.03 * middle + 2 else []
    print(f"{number} calls")
    assert not growing_metrics
