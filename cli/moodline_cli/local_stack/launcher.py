"""Starts and stops a local platform. Starting affects only the parts that are not running."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping

from filelock import FileLock

from moodline.errors import MoodlineError
from moodline.files import read_json
from moodline_cli.local_stack import processes
from moodline_cli.local_stack.home import Home
from moodline_cli.local_stack.servers import SERVERS, is_responding, list_servers
from moodline_cli.local_stack.stored_settings import (
    collect_settings,
    list_changed_settings,
    require_known_revocation_log,
    store_settings,
)
from moodline_cli.services import SERVICES

STARTUP_TIMEOUT_S = 180
MOODLINE_COMMAND = [sys.executable, "-m", "moodline_cli"]
SUPERVISOR = "supervisor"


def start_stack(
    home: Home, settings: Mapping[str, str] | None = None, *, servers_only: bool = False, add_mailpit: bool = False
) -> None:
    """Start home's stopped parts. settings are MOODLINE_* variables that override stored and inherited ones."""
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(home.path / "lock"):
        home.create_secrets()
        if not servers_only:
            require_known_revocation_log(home)
        if add_mailpit and not home.has_mailpit:
            home.get_directory("mailpit")
            processes.stop_processes(home, {"mood": signal.SIGTERM})  # it starts again below, with Mailpit's address
        previous_ports = home.ports
        for name in _list_stopped_parts(home, list_servers(home)):
            home.claim_ports(name)
            start_part(home, name)
        _wait_until_ready(home, list_servers(home))
        if home.ports != previous_ports:  # Running services still have the old address.
            processes.stop_processes(home, dict.fromkeys(SERVICES, signal.SIGTERM))
        if servers_only:
            return
        new_settings = collect_settings(home, settings)
        if new_settings != read_json(home.settings_file):
            processes.stop_processes(home, {SUPERVISOR: signal.SIGTERM}, include_children=False)
            processes.stop_processes(home, dict.fromkeys(SERVICES, signal.SIGTERM))
        stopped = _list_stopped_parts(home, SERVICES)
        if stopped:
            _run_migration(home, settings)
        for name in stopped:
            home.claim_ports(name)
        for name in stopped:
            start_part(home, name, settings)
        _wait_until_ready(home, SERVICES)
        store_settings(home, new_settings)  # only now, so that a setting that stops a service is not kept
        if _list_stopped_parts(home, [SUPERVISOR]):
            _start_supervisor(home, settings)


def _start_supervisor(home: Home, settings: Mapping[str, str] | None) -> None:
    environment = {**os.environ, **(settings or {}), "MOODLINE_HOME": str(home.path)}
    environment["MOODLINE_BACKUPS"] = str(home.backups)
    command = [sys.executable, "-m", f"{__package__}.{SUPERVISOR}"]
    processes.start_process(home, SUPERVISOR, processes.Launch(command, environment))


def start_stack_or_roll_back(home: Home) -> None:
    """Start home. If that fails with changed settings, start it with the stored ones, and raise MoodlineError."""
    try:
        start_stack(home)
    except MoodlineError as error:
        changed_names = list_changed_settings(home)
        if not changed_names:
            raise
        advice = f"No setting was stored, so give all of these again: {', '.join(changed_names)}."
        if home.settings_file.exists():
            for name in changed_names:
                os.environ.pop(name, None)
            processes.stop_processes(home, dict.fromkeys(SERVICES, signal.SIGTERM))
            start_stack(home)
            advice = f"The platform runs with its previous settings. {advice}"
        raise MoodlineError(f"{error}\n{advice}") from error


def list_parts(home: Home) -> list[str]:
    """Return the names of home's servers and services."""
    return [*list_servers(home), *SERVICES]


def start_part(home: Home, name: str, settings: Mapping[str, str] | None = None) -> None:
    """Start one server or service, without waiting for it."""
    if name in SERVERS:
        processes.start_process(home, name, SERVERS[name](home, home.ports[name]))
        return
    temporary_directory = home.get_directory("tmp") / name
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir()
    environment = build_environment(home, name, settings) | {"TMPDIR": str(temporary_directory)}
    processes.start_process(home, name, processes.Launch([*MOODLINE_COMMAND, "serve", name], environment))


def stop_stack(home: Home) -> None:
    """Stop the supervisor, then the services, then the servers."""
    if home.exists:
        with FileLock(home.path / "lock"):
            processes.stop_processes(home, {SUPERVISOR: signal.SIGTERM}, include_children=False)
            processes.stop_processes(home, dict.fromkeys(SERVICES, signal.SIGTERM))
            processes.stop_processes(home, dict.fromkeys(SERVERS, signal.SIGINT))


def get_part_states(home: Home) -> dict[str, str]:
    """Return each part's state: ready, not ready or stopped."""
    return {name: _get_part_state(home, name) for name in list_parts(home)}


def build_environment(home: Home, service: str | None, settings: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the environment of service, without the secrets that it does not need."""
    excluded_names = {*home.get_environment(), "MOODLINE_TOKEN"}
    inherited = {
        name: value for name, value in (os.environ | home.chosen_settings).items() if name not in excluded_names
    }
    return inherited | {"TMPDIR": str(home.get_directory("tmp"))} | home.get_environment(service) | dict(settings or {})


def _get_part_state(home: Home, name: str) -> str:
    if processes.find_running_process(home, name) is None:
        return "stopped"
    return "ready" if is_responding(home, name) else "not ready"


def _list_stopped_parts(home: Home, names: Iterable[str]) -> list[str]:
    return [name for name in names if not processes.find_running_process(home, name)]


def _run_migration(home: Home, settings: Mapping[str, str] | None) -> None:
    result = subprocess.run(
        [*MOODLINE_COMMAND, "migrate"], env=build_environment(home, None, settings), capture_output=True, text=True
    )
    if result.returncode:
        raise MoodlineError(f"The platform could not be set up. {result.stderr.strip().removeprefix('Error: ')}")


def _wait_until_ready(home: Home, names: Iterable[str]) -> None:
    deadline = time.monotonic() + STARTUP_TIMEOUT_S
    for name in names:
        while (state := _get_part_state(home, name)) != "ready":
            if state == "stopped" or time.monotonic() > deadline:
                log_path = processes.get_log_path(home, name)
                last_lines = "\n".join(processes.read_latest_output(home, name).splitlines()[-3:])
                raise MoodlineError(f"{name} is {state}. The end of {log_path}:\n{last_lines}")
            time.sleep(0.25)
