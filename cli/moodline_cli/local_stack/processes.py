"""Processes that outlive the command that started them."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from moodline.files import read_json, write_json
from moodline_cli.local_stack.home import Home

STOP_TIMEOUT_S = 30


@dataclass(frozen=True)
class Launch:
    """A process's command and environment, and further options for Popen."""

    command: Sequence[str | Path]
    environment: Mapping[str, str]
    options: Mapping[str, Any] = field(default_factory=dict)


def get_log_path(home: Home, name: str) -> Path:
    """Return the file that receives the named process's output."""
    return home.get_directory("logs") / f"{name}.log"


def start_process(home: Home, name: str, launch: Launch) -> None:
    """Start a detached process, and record its id and start time."""
    options: dict[str, Any] = {"cwd": home.get_directory("tmp"), "stdin": subprocess.DEVNULL, **launch.options}
    with get_log_path(home, name).open("ab") as log:
        log_offset = log.tell()
        child = psutil.Popen(
            launch.command, env=launch.environment, stdout=log, stderr=log, start_new_session=True, **options
        )
    record = {"pid": child.pid, "started": _get_start_time(child), "log_offset": log_offset}
    write_json(home.get_directory("run") / f"{name}.json", record)


def read_latest_output(home: Home, name: str) -> str:
    """Return what the named process has logged since it was last started."""
    log_offset = read_json(home.path / "run" / f"{name}.json").get("log_offset", 0)
    return get_log_path(home, name).read_bytes()[log_offset:].decode(errors="replace")


def _get_start_time(process: psutil.Process) -> float:
    # Counted from boot, which setting the clock does not move.
    return round(float(process.create_time() - psutil.boot_time()), 2)


def find_running_process(home: Home, name: str) -> psutil.Process | None:
    """Return the named process, or None. Its start time is checked, since process ids are reused."""
    record = read_json(home.path / "run" / f"{name}.json")
    if record:
        with suppress(psutil.Error):
            process = psutil.Process(record["pid"])
            if _get_start_time(process) == record["started"] and process.status() != psutil.STATUS_ZOMBIE:
                return process
    return None


def stop_processes(home: Home, signals: Mapping[str, int], *, include_children: bool = True) -> None:
    """Send each named process its signal, and kill what remains after STOP_TIMEOUT_S."""
    remaining = []
    for name, signal in signals.items():
        process = find_running_process(home, name)
        if process:
            with suppress(psutil.NoSuchProcess):
                remaining += [process, *(process.children(recursive=True) if include_children else ())]
                process.send_signal(signal)
    for _ in range(STOP_TIMEOUT_S * 10):
        remaining = [process for process in psutil.wait_procs(remaining, 0.1)[1] if _is_alive(process)]
        if not remaining:
            break
    for process in remaining:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False
