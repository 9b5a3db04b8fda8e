"""Restarts any part of a local platform that exits, as a container runtime would."""

import os
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from moodline_cli.local_stack import launcher, processes
from moodline_cli.local_stack.home import Home

POLL_INTERVAL_S = 0.5
MAX_RESTART_DELAY_S = 30
MAX_LOG_BYTES = 50 << 20


def supervise_parts(home: Home) -> None:
    """Restart stopped parts with exponential backoff, and rotate their logs, until home is deleted."""
    delays_s: dict[str, float] = defaultdict(float)
    earliest_restarts: dict[str, float] = defaultdict(float)
    while home.exists:
        with suppress(OSError), FileLock(home.path / "lock"):  # a full disk must not end this too
            for name in launcher.list_parts(home):
                late_s = time.monotonic() - earliest_restarts[name]
                if late_s >= 0 and not processes.find_running_process(home, name):
                    delays_s[name] = min(2 * delays_s[name], MAX_RESTART_DELAY_S) if late_s < 10 else POLL_INTERVAL_S
                    earliest_restarts[name] = time.monotonic() + delays_s[name]
                    _reap_children()
                    launcher.start_part(home, name)
                    print(f"{time.strftime('%FT%T%z')} started {name} again", flush=True)
                _rotate_log(processes.get_log_path(home, name))
        time.sleep(POLL_INTERVAL_S)


def _reap_children() -> None:
    """Reap exited children, since Postgres mistakes a zombie for a running server."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _rotate_log(log_path: Path) -> None:
    if log_path.stat().st_size > MAX_LOG_BYTES:
        shutil.copyfile(log_path, log_path.with_suffix(".log.1"))
        os.truncate(log_path, 0)


if __name__ == "__main__":
    supervise_parts(Home.from_environment())
