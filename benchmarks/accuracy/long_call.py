"""Measure peak memory and time on a 4-hour call of nearly continuous, clipped speech, and on a tenth of it."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.cli_runner import run_command
from benchmarks.corpora import read_samples
from benchmarks.output import print_table
from benchmarks.process_memory import read_peak_memory_kib
from benchmarks.simulators.cohort_files import COHORT_COLUMNS, write_csv
from moodline.audio import RATE
from moodline_cli.local_stack import launcher, processes
from moodline_cli.local_stack.home import Home
from moodline_cli.services import SERVICES
from tests.support.audio_fixtures import clip_samples

# The warm-up call fills the caches of compiled code. The short and the long call are reported.
WARM_UP_HOURS = 0.01
SHORT_HOURS = 0.4
LONG_HOURS = 4
CLIPPED_FRACTION = 0.03
POLL_INTERVAL_S = 0.05


@dataclass(frozen=True)
class _ResourceUsage:
    peak_memory_kib: int
    short_call_s: float
    long_call_s: float


def run_benchmark(data_directory: Path) -> None:
    """Print the peak memory and the time of `moodline analyze` and of each worker."""
    clips = [read_samples(path) for path in sorted(data_directory.glob("emodb/*/*.flac"))]
    speech = clip_samples(np.concatenate(clips), CLIPPED_FRACTION)
    with tempfile.TemporaryDirectory() as directory:
        call_paths = [_write_call(Path(directory), speech, hours) for hours in (WARM_UP_HOURS, SHORT_HOURS, LONG_HOURS)]
        warm_up_path, short_path, long_path = call_paths
        _measure_analyze_command(warm_up_path)
        _, short_call_s = _measure_analyze_command(short_path)
        peak_memory_kib, long_call_s = _measure_analyze_command(long_path)
        usage_by_process = {"analyze": _ResourceUsage(peak_memory_kib, short_call_s, long_call_s)}
        usage_by_process |= _measure_workers(Path(directory), call_paths)
        print(f"The 4-hour file is {long_path.stat().st_size / 1e6:.0f} MB.\n")
    rows = [
        [
            name,
            f"{usage.peak_memory_kib * 1024 / 1e6:.0f}",
            f"{usage.short_call_s:.1f}",
            f"{usage.long_call_s:.1f}",
            f"{usage.long_call_s / usage.short_call_s:.1f}",
        ]
        for name, usage in usage_by_process.items()
    ]
    print_table(["", "Peak MB", "24 minutes, s", "4 hours, s", "Ratio"], rows)


def _write_call(directory: Path, speech: np.ndarray, duration_hours: float) -> Path:
    """Write a WAV file that repeats speech for duration_hours, and return its path."""
    path = directory / f"{duration_hours}.wav"
    sample_count = int(duration_hours * 3600 * RATE)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for start in range(0, sample_count, len(speech)):
            file.write(speech[: sample_count - start])
    return path


def _measure_analyze_command(call_path: Path) -> tuple[int, float]:
    """Return the peak memory in KiB and the CPU seconds of `moodline analyze` on call_path."""
    command = [*launcher.MOODLINE_COMMAND, "analyze", str(call_path)]
    cpu_s_before = _get_children_cpu_s()
    peak_memory_kib = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_memory_kib = max(peak_memory_kib, read_peak_memory_kib(process.pid))
            time.sleep(POLL_INTERVAL_S)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak_memory_kib, _get_children_cpu_s() - cpu_s_before


def _get_children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _measure_workers(directory: Path, call_paths: list[Path]) -> dict[str, _ResourceUsage]:
    """Send the calls through a new platform, and return each worker's usage. The last two calls are reported."""
    cohort_path = directory / "cohort.csv"
    cohort_rows = [
        [f"P{index}", "2026-01-05T15:00:00Z", "personal", "phone", path.name, None, None]
        for index, path in enumerate(call_paths)
    ]
    write_csv(cohort_path, COHORT_COLUMNS, cohort_rows)
    worker_names = [name for name, service in SERVICES.items() if not service.default_port]
    home = Home(directory / "home")
    try:
        run_command("demo", "--cohort", cohort_path, home=home)
        return {name: _read_worker_usage(home, name) for name in worker_names}
    finally:
        launcher.stop_stack(home)


def _read_worker_usage(home: Home, worker_name: str) -> _ResourceUsage:
    worker = processes.find_running_process(home, worker_name)
    if worker is None:
        raise RuntimeError(f"The {worker_name} worker is not running.")
    job_durations_s = []
    for line in processes.get_log_path(home, worker_name).read_text().splitlines():
        log_record = json.loads(line)
        # A mood job belongs to a participant, not to a recording.
        is_pipeline_job = worker_name == "mood" or log_record.get("recording") is not None
        if log_record["event"] == "job.done" and is_pipeline_job:
            job_durations_s.append(log_record["seconds"])
    short_call_s, long_call_s = job_durations_s[-2:]
    peak_memory_kib = max(read_peak_memory_kib(process.pid) for process in (worker, *worker.children()))
    return _ResourceUsage(peak_memory_kib, short_call_s, long_call_s)
