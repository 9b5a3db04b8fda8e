"""Whether this service is alive, and whether its servers answer."""

import os
import threading
import time
from collections.abc import Callable

from redis import RedisError
from sqlalchemy import select

from moodline.db.engine import open_transaction
from moodline.infra.jobs.broker import WORKERS, get_redis
from moodline.infra.outages import OUTAGES
from moodline.infra.storage import object_store
from moodline.settings import get_settings

HEARTBEAT_TIMEOUT_S = 600
FORK_LOCK = threading.RLock()
"""Held by a thread during network calls, since a process forked meanwhile could inherit a locked TLS library."""
os.register_at_fork(before=FORK_LOCK.acquire, after_in_parent=FORK_LOCK.release, after_in_child=FORK_LOCK.release)
_heartbeats: list[float] = []


def record_heartbeat() -> None:
    """Record that the service has started and that its main loop is running."""
    _heartbeats[:] = [time.monotonic()]


def has_started() -> bool:
    """Return whether the service has recorded a heartbeat."""
    return bool(_heartbeats)


def is_alive() -> bool:
    """Return whether the service is still starting, or has recorded a recent heartbeat."""
    return not _heartbeats or time.monotonic() - _heartbeats[0] < HEARTBEAT_TIMEOUT_S + get_settings().sweep_s


def is_ready(service: str) -> bool:
    """Return whether every server that service needs is responding."""
    with FORK_LOCK:
        unavailable = {name for name, is_up in check_servers().items() if not is_up}
    return not unavailable if service in WORKERS else unavailable <= {"redis"}  # a receipt does not need Redis


def _ping_postgres() -> None:
    with open_transaction() as db:
        db.execute(select(1))


def _is_responding(ping: Callable[[], object]) -> bool:
    try:
        ping()
    except (*OUTAGES, RedisError):
        return False
    return True


def check_servers() -> dict[str, bool]:
    """Return whether each server responds, by name."""
    statuses = {"postgres": _is_responding(_ping_postgres), "redis": _is_responding(get_redis().ping)}
    return statuses | ({"store": _is_responding(object_store.check_bucket)} if get_settings().s3_url else {})
