"""Compare the platform's throughput and latency with those of `moodline analyze` on the same cores."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil
from sqlalchemy import func, select, text

from benchmarks.cli_runner import run_command
from benchmarks.corpora import build_continuous_speech
from benchmarks.output import TableRow, print_table
from benchmarks.speed.devices import enrol_devices
from benchmarks.speed.local_platform import list_processes, pause_services, run_platform, wait_until_idle
from benchmarks.speed.timing import measure_seconds
from moodline import analyze
from moodline.audio import RATE
from moodline.audio.encode import encode_audio
from moodline.db.engine import open_transaction
from moodline.db.models import Recording, RecordingState
from moodline.infra.jobs.broker import WORKERS
from moodline_cli.local_stack import launcher
from moodline_cli.local_stack.home import Home

CALL_COUNTS_BY_DURATION_S = {300: 36, 20: 180}
SOURCE_DURATION_S = 600
DEVICE_COUNT = 12
WARM_UP_CALLS_PER_WORKER = 6
LATENCY_CALL_COUNT = 7
COLUMNS = (
    "Calls",
    "`analyze --jobs 2`, s",
    "Platform, 2 processes on 2 cores, s",
    "Its share of that speed",
    "1 process on 1 core, s",
    "Two over one",
    "One call: analysis, s",
    "Receipt to score, s",
    "After 1,000 calls, s",
)
# Inserts 1,000 earlier copies of the newest recording and its results, at intervals of 8 hours.
INSERT_HISTORY_SQL = """
CREATE TEMPORARY TABLE copies ON COMMIT DROP AS
    SELECT id, jsonb_build_object(
        'id', copy_id, 'recording_id', copy_id, 'started_at', started_at - copy_number * interval '8 h'
    ) AS overrides
    FROM (SELECT * FROM recordings ORDER BY received_at DESC LIMIT 1) newest_recording,
        (SELECT copy_number, gen_random_uuid() AS copy_id FROM generate_series(1, 1000) copy_number) copy_ids;
INSERT INTO recordings SELECT new_row.*
    FROM copies JOIN recordings original USING (id), jsonb_populate_record(original, overrides) new_row;
INSERT INTO measurements SELECT new_row.*
    FROM copies JOIN measurements original ON recording_id = id, jsonb_populate_record(original, overrides) new_row;
INSERT INTO emotions SELECT new_row.*
    FROM copies JOIN emotions original ON recording_id = id, jsonb_populate_record(original, overrides) new_row
"""

type CallsByDuration = dict[int, list[bytes]]


@dataclass(frozen=True)
class _Latency:
    """Hold the median seconds for one call: in this process, on an idle platform, and after 1,000 earlier calls."""

    in_process_s: float
    platform_s: float
    with_history_s: float


def run_benchmark(data_directory: Path) -> None:
    """Print the time to process a backlog and the latency of a single call, for each call duration."""
    speech = build_continuous_speech(data_directory, SOURCE_DURATION_S)
    backlogs: CallsByDuration = {}
    for duration_s, call_count in CALL_COUNTS_BY_DURATION_S.items():
        windows = (speech[RATE * start_s : RATE * (start_s + duration_s)] for start_s in range(call_count))
        backlogs[duration_s] = [encode_audio(window) for window in windows]

    command_s = {duration_s: _time_analyze_command(calls) for duration_s, calls in backlogs.items()}
    with run_platform(MOODLINE_PROCESSES="2") as home:
        two_core_s = _time_backlogs(home, backlogs, core_count=2)
    with run_platform(MOODLINE_PROCESSES="1") as home:
        one_core_s = _time_backlogs(home, backlogs, core_count=1)
        latencies = {duration_s: _measure_latency(home, calls) for duration_s, calls in backlogs.items()}

    rows: list[TableRow] = []
    for duration_s, calls in backlogs.items():
        values = (
            command_s[duration_s],
            two_core_s[duration_s],
            command_s[duration_s] / two_core_s[duration_s],
            one_core_s[duration_s],
            one_core_s[duration_s] / two_core_s[duration_s],
            latencies[duration_s].in_process_s,
            latencies[duration_s].platform_s,
            latencies[duration_s].with_history_s,
        )
        rows.append([f"{len(calls)} of {duration_s} s", *(f"{value:.2f}" for value in values)])
    print_table(COLUMNS, rows)


def _time_analyze_command(calls: Sequence[bytes]) -> float:
    with tempfile.TemporaryDirectory() as directory:
        for index, call in enumerate(calls):
            Path(directory, f"{index}.wav").write_bytes(call)
        return measure_seconds(run_command, "analyze", directory, "--json", "--jobs", 2)


def _time_backlogs(home: Home, backlogs: CallsByDuration, core_count: int) -> dict[int, float]:
    """Warm up the platform, then return the seconds that it needs for each backlog on core_count cores."""
    shortest_calls = backlogs[min(backlogs)]
    _time_backlog(home, shortest_calls[: WARM_UP_CALLS_PER_WORKER * len(WORKERS)])
    available_cores = psutil.Process().cpu_affinity() or []
    _set_cpu_affinity(home, available_cores[:core_count])
    elapsed_s = {duration_s: _time_backlog(home, calls) for duration_s, calls in backlogs.items()}
    _set_cpu_affinity(home, available_cores)
    return elapsed_s


def _time_backlog(home: Home, calls: Sequence[bytes]) -> float:
    """Upload calls while preprocessing is paused, and return the seconds from its resumption to the last score."""
    devices = enrol_devices(home, DEVICE_COUNT)
    with pause_services(home, ["preprocessing"]):
        for index, call in enumerate(calls):
            devices[index % DEVICE_COUNT].upload_recording(call)
    elapsed_s = measure_seconds(wait_until_idle)
    _require_all_scored()
    return elapsed_s


def _measure_latency(home: Home, calls: Sequence[bytes]) -> _Latency:
    (device,) = enrol_devices(home, 1)
    timed_calls = calls[:LATENCY_CALL_COUNT]

    def time_scoring(call: bytes) -> float:
        device.upload_recording(call)
        return measure_seconds(wait_until_idle, poll_interval_s=0.02)

    in_process_s = median(measure_seconds(analyze, call) for call in timed_calls)
    platform_s = median(time_scoring(call) for call in timed_calls)
    with open_transaction() as db:
        db.execute(text(INSERT_HISTORY_SQL))
    with_history_s = median(time_scoring(call) for call in timed_calls)
    _require_all_scored()
    return _Latency(in_process_s, platform_s, with_history_s)


def _require_all_scored() -> None:
    """Raise RuntimeError if a recording is not scored. A rejected call skips stages, so its time would be too low."""
    with open_transaction() as db:
        unscored_count = db.scalar(select(func.count()).where(Recording.state != RecordingState.SCORED))
    if unscored_count:
        raise RuntimeError(f"The platform is idle, but {unscored_count} recordings are not scored.")


def _set_cpu_affinity(home: Home, cores: list[int]) -> None:
    """Restrict every thread of this process and of the platform to cores."""
    for process in (psutil.Process(), *list_processes(home, launcher.list_parts(home))):
        for thread in process.threads():
            psutil.Process(thread.id).cpu_affinity(cores)
