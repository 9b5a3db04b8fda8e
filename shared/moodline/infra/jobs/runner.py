"""Claims and runs the jobs of a queue.

The attempt is counted and committed first, so that a file which kills its worker is counted too. The job's
row then stays locked while it runs: others skip it, and a crash frees it at once.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from moodline.db.engine import open_transaction
from moodline.db.models import Job, Task
from moodline.db.models.jobs import ALERT_QUEUE
from moodline.infra.jobs.broker import notify_queue
from moodline.infra.jobs.scheduling import Priority
from moodline.infra.observability import metrics
from moodline.infra.outages import OUTAGES
from moodline.settings import get_settings

MAX_RETRY_DELAY_S = 900
MAX_URGENT_RETRY_DELAY_S = 30
Handler = Callable[[Session, Job], None]
Handlers = Mapping[Task, Handler]
log = logging.getLogger(__name__)


def compute_retry_delay_s(job: Job) -> float:
    """Return the delay before the next attempt, which doubles with job.attempts up to a limit."""
    is_urgent = job.queue == ALERT_QUEUE and job.priority == Priority.FIRST
    limit_s = MAX_URGENT_RETRY_DELAY_S if is_urgent else MAX_RETRY_DELAY_S
    return min(get_settings().retry_s * 2 ** min(job.attempts, 20), limit_s)


def claim_job(queue: str, tasks: list[Task], *, new_only: bool = False, should_notify: bool = True) -> Job | None:
    """Claim and return the next due job of tasks, or return None.

    A task that only a later release knows is left for that release. With new_only, a recording's job is claimed only
    if it is neither a retry nor part of a backlog. With should_notify, another process is started on any further job.
    """
    query = select(Job).where(Job.queue == queue, Job.task.in_(tasks), Job.due_at <= func.now())
    if new_only:
        query = query.where(Job.recording_id.is_(None) | ((Job.attempts == 0) & (Job.priority <= Priority.NEW)))
    with open_transaction() as db:
        jobs = db.scalars(query.order_by(Job.priority, Job.due_at).limit(2).with_for_update(skip_locked=True)).all()
        if not jobs:
            return None
        job = jobs[0]
        start_attempt(job, timedelta(seconds=compute_retry_delay_s(job)))
    if should_notify and len(jobs) > 1:
        notify_queue(queue)
    return job


def start_attempt(job: Job, retry_delay: timedelta) -> None:
    """Count an attempt at job, and make it due again after retry_delay in case the attempt fails."""
    job.attempts += 1
    job.first_due_at = job.first_due_at or job.due_at
    job.due_at = func.now() + retry_delay


def run_job(job: Job, handlers: Handlers) -> None:
    """Run a claimed job. A failure is logged and recorded, not raised."""
    with record_outcome(job):
        complete_job(job.id, handlers[job.task])


@contextmanager
def record_outcome(job: Job) -> Iterator[None]:
    """Log and count the outcome of an attempt at job, and suppress its exception. An outage releases the job."""
    log_fields = {"task": job.task, "job": job.id, "recording": job.recording_id, "attempt": job.attempts}
    started_at = time.monotonic()
    try:
        yield
    except OUTAGES as error:
        log.warning("job.postponed", extra={**log_fields, "error": type(error).__name__})
        metrics.JOBS.labels(job.task, "postponed").inc()
        release_job(job.id, get_settings().retry_s)
        _record_error(job.id, error)
    except Exception as error:
        log.exception("job.failed", extra=log_fields)
        metrics.JOBS.labels(job.task, "failed").inc()
        _record_error(job.id, error)
    else:
        duration_s = time.monotonic() - started_at
        log.info("job.done", extra={**log_fields, "seconds": round(duration_s, 3)})
        metrics.JOBS.labels(job.task, "done").inc()
        metrics.JOB_SECONDS.labels(job.task).observe(duration_s)


def _record_error(job_id: int, error: Exception) -> None:
    with open_transaction() as db:
        db.execute(update(Job).filter_by(id=job_id).values(last_error=type(error).__name__))


def release_job(job_id: int, delay_s: float = 0) -> None:
    """Make the job due after delay_s without counting its attempt, which ended through no fault of its own."""
    with open_transaction() as db:
        due_at = func.now() + timedelta(seconds=delay_s)
        db.execute(update(Job).where(Job.id == job_id).values(attempts=Job.attempts - 1, due_at=due_at))


def complete_job(job_id: int, handler: Handler) -> None:
    """Run handler and delete the job in one transaction, unless the job no longer exists."""
    with open_transaction() as db:
        job = db.get(Job, job_id, with_for_update=True)
        if job is None:
            return
        handler(db, job)
        db.delete(job)
