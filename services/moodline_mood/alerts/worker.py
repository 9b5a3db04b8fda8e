"""The process that checks ratings and delivers alerts.

It polls Postgres from one thread for each channel and one for the other jobs, so a rating alert waits for neither
speech scoring, Redis, nor the outage of another channel.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from sqlalchemy import exists, func, or_
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from moodline.db.engine import open_transaction
from moodline.db.models import Alert, Channel, ChannelState, Delivery, Job, Task
from moodline.db.models.jobs import ALERT_QUEUE
from moodline.domain.alerts.scheduling import CHANNEL_TASKS, schedule_deliveries, schedule_rating_check
from moodline.infra.jobs import runner
from moodline.infra.jobs.scheduling import schedule_periodic_job
from moodline.infra.observability.logs import configure_json_logging
from moodline.infra.outages import OUTAGES
from moodline.settings import get_settings
from moodline_mood.alerts.delivery import deliver_messages, escalate_alert, find_configured_channels
from moodline_mood.alerts.ratings import check_ratings, find_unchecked_participants

MAX_POLL_INTERVAL_S = 0.5
HEARTBEAT_INTERVAL_S = 5
JOB_TIMEOUT_S = 300
RESTART_DELAY_S = 1
log = logging.getLogger(__name__)


def review_alerts(db: Session, job: Job) -> None:
    """Schedule the checks and deliveries that have no job, as after a replica ran without a channel's settings."""
    for participant_id in find_unchecked_participants(db):
        schedule_rating_check(db, participant_id)
    for channel in find_configured_channels(db):
        has_job = exists().where(
            Job.task == CHANNEL_TASKS[channel],
            Job.participant_id == Alert.participant_id,
            Job.inputs["alert"].as_string() == func.text(Alert.id),
        )
        was_delivered = exists().where(
            Delivery.alert_id == Alert.id, Delivery.channel == channel, Delivery.error.is_(None)
        )
        schedule_deliveries(db, channel, ~has_job, or_(Alert.urgent, ~was_delivered))
    schedule_periodic_job(db, Task.REVIEW_ALERTS, job)


HANDLERS_BY_THREAD: tuple[runner.Handlers, ...] = (
    {Task.CHECK_RATINGS: check_ratings, Task.ESCALATE: escalate_alert, Task.REVIEW_ALERTS: review_alerts},
    {Task.SEND_EMAIL: deliver_messages},
    {Task.POST_WEBHOOK: deliver_messages},
)


def record_heartbeat(db: Session) -> None:
    """Record that this process runs, and which channels it has."""
    configured_channels = find_configured_channels(db)
    for channel in Channel:
        values = {"is_configured": channel in configured_channels, "heartbeat_at": func.now()}
        statement = insert(ChannelState).values(channel=channel, **values)
        db.execute(statement.on_conflict_do_update(index_elements=[ChannelState.channel], set_=values))


def start_alert_worker() -> None:
    """Resume outstanding deliveries, and keep the alert process running for as long as this one does."""
    with open_transaction() as db:
        record_heartbeat(db)
        for channel in find_configured_channels(db):
            schedule_deliveries(db, channel)
        schedule_periodic_job(db, Task.REVIEW_ALERTS, run_immediately=True)
    threading.Thread(target=_supervise_process, daemon=True).start()


def _supervise_process() -> None:
    while True:
        with suppress(OSError):
            process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE)
            exit_status = process.wait()
            log.error("alert_worker.exited", extra={"exit_status": exit_status})
        time.sleep(RESTART_DELAY_S)


def _poll_jobs(handlers: runner.Handlers, polled_at: dict[int, float]) -> None:
    interval_s = min(get_settings().sweep_s / 4, MAX_POLL_INTERVAL_S)
    while True:
        polled_at[threading.get_ident()] = time.monotonic()
        with suppress(*OUTAGES):
            job = runner.claim_job(ALERT_QUEUE, list(handlers))
            if job:
                runner.run_job(job, handlers)
                continue
        time.sleep(interval_s)


def _exit_with_parent() -> None:
    sys.stdin.read()  # returns when the parent's end of the pipe closes
    os._exit(0)


def main() -> None:
    """Poll the alert queue until the parent process exits, or a thread dies or hangs."""
    configure_json_logging("mood")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    polled_at: dict[int, float] = {}
    threads = [
        threading.Thread(target=_poll_jobs, args=[handlers, polled_at], daemon=True) for handlers in HANDLERS_BY_THREAD
    ]
    for thread in (*threads, threading.Thread(target=_exit_with_parent, daemon=True)):
        thread.start()
    while all(thread.is_alive() for thread in threads):
        if any(time.monotonic() - last_poll > JOB_TIMEOUT_S for last_poll in list(polled_at.values())):
            break
        with suppress(*OUTAGES), open_transaction() as db:
            record_heartbeat(db)
        time.sleep(HEARTBEAT_INTERVAL_S)
    os._exit(1)  # a thread cannot be interrupted, so the parent restarts the process


if __name__ == "__main__":
    main()
