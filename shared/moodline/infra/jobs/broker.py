"""Notifies workers through Celery on Redis. A message has no arguments: the worker reads its job from Postgres."""

import logging
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from moodline.db.models.jobs import ALERT_QUEUE
from moodline.settings import get_settings

WORKERS = ("preprocessing", "features", "emotion", "mood")
JOB_TASK_NAME = "moodline.wake"
TRAINING_TASK_NAME = "moodline.train"
TRAINING_QUEUE_SUFFIX = "-training"
TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 2}
log = logging.getLogger(__name__)


def _build_tls_options() -> dict[str, Any]:
    # By default, a rediss:// URL accepts any certificate.
    if not get_settings().get_required("redis_url").startswith("rediss://"):
        return {}
    ca_file = get_settings().ca_file
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_ca_certs": ca_file and str(ca_file), "ssl_check_hostname": True}


@cache
def get_redis() -> Redis:
    """Return the process's Redis client."""
    return Redis.from_url(get_settings().get_required("redis_url"), **TIMEOUTS, **_build_tls_options())


@cache
def get_celery() -> Celery:
    """Return the process's Celery application."""
    app = Celery("moodline", broker=get_settings().get_required("redis_url"))
    app.conf.update(
        accept_content=["json"],
        broker_use_ssl=_build_tls_options() or None,
        # With emulation, an acknowledgement fails during a Redis outage, and its process gets no further message.
        broker_transport_options={**TIMEOUTS, "max_retries": 0, "ack_emulation": False},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,  # a running job does not need Redis
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_prefetch_multiplier=1,
    )
    return app


def get_training_queue(queue: str) -> str:
    """Return the name of the Celery queue for the trainings of the service that consumes queue."""
    return queue + TRAINING_QUEUE_SUFFIX


def notify_queue(queue: str) -> bool:
    """Ensure that the Celery queue holds a message, and return whether it already did.

    A Redis outage is only logged, since the sweeper notifies the queue again.
    """
    if queue == ALERT_QUEUE:  # it is polled
        return False
    try:
        # One message is enough, since a worker that finds more due jobs notifies the queue again.
        if get_redis().llen(queue):
            return True
        task_name = TRAINING_TASK_NAME if queue.endswith(TRAINING_QUEUE_SUFFIX) else JOB_TASK_NAME
        # Without time_limit=None, the message would impose the sender's MOODLINE_JOB_S on the receiver.
        get_celery().send_task(task_name, queue=queue, time_limit=None)
    except OperationalError, RedisError:
        log.warning("queue.unreachable", extra={"queue": queue})
    return False


def announce_service(service: str) -> None:
    """Record in Redis, for three sweep intervals, that a replica of service is running."""
    with suppress(RedisError):
        get_redis().set(f"alive:{service}", "", px=int(get_settings().sweep_s * 3000) + 2000)


def is_announced(service: str) -> bool:
    """Return whether a replica of service has announced itself recently."""
    return bool(get_redis().exists(f"alive:{service}"))
