"""Enqueues jobs. A job commits with the change that requires it, and its queue is notified after the commit."""

from datetime import timedelta
from enum import IntEnum
from typing import Any

from sqlalchemy import ColumnElement, delete, event, func, or_, select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Job, Participant, Task
from moodline.db.models.base import IdExpression
from moodline.db.models.jobs import ALERT_TASKS, STAGES, TRAININGS
from moodline.infra.jobs.broker import get_training_queue, notify_queue
from moodline.settings import get_settings

MAX_ATTEMPTS = 5
MAX_PRIORITY_OFFSET = 100


class Priority(IntEnum):
    """The base values of `Job.priority`; lower runs first."""

    FIRST = 0
    NEW = 10
    BACKGROUND = 1_000_000


def build_job_values(
    task: Task, *, priority: int | ColumnElement[int] = Priority.NEW, delay: timedelta = timedelta(), **columns: object
) -> dict[str, Any]:
    """Return the column values of a job that is due after delay."""
    return {
        "task": task,
        "queue": task.queue,
        "priority": priority,
        "due_at": func.now() + delay,
        "attempts": 0,
    } | columns


def enqueue_job(
    db: Session,
    task: Task,
    *,
    priority: int | ColumnElement[int] = Priority.NEW,
    delay: timedelta = timedelta(),
    **columns: object,
) -> None:
    """Add a job that is due after delay. `columns` sets further columns of Job, such as participant_id."""
    db.add(Job(**build_job_values(task, priority=priority, delay=delay, **columns)))
    if not delay:
        db.info.setdefault("queues", set()).add(get_training_queue(task.queue) if task in TRAININGS else task.queue)


def get_fair_priority(participant_id: IdExpression) -> ColumnElement[int]:
    """Return NEW plus the participant's number of waiting calls, so that their backlog delays nobody else."""
    is_stage = or_(*(Job.task == task for task in STAGES))
    waiting_jobs = select(Job.id).where(
        Job.participant_id == participant_id, is_stage, Job.priority < Priority.BACKGROUND
    )
    return (
        select(func.count()).select_from(waiting_jobs.limit(MAX_PRIORITY_OFFSET).subquery()).scalar_subquery()
        + Priority.NEW.value
    )


def reschedule_job(
    db: Session, job: Job, *, delay: timedelta | None = None, attempts: int = 0, inputs: dict[str, Any] | None = None
) -> None:
    """Enqueue a copy of job, with `inputs` added to its own, after delay or else MOODLINE_RETRY_S.

    The copy starts with `attempts`, so by default waiting does not count as failing.
    """
    enqueue_job(
        db,
        job.task,
        priority=job.priority,
        delay=timedelta(seconds=get_settings().retry_s) if delay is None else delay,
        attempts=attempts,
        participant_id=job.participant_id,
        inputs=(job.inputs or {}) | (inputs or {}),
    )


def delete_duplicate_jobs(db: Session, job: Job) -> None:
    """Delete the waiting jobs that have job's task, participant and inputs, since job does their work too."""
    has_same_inputs = Job.inputs.is_(None) if job.inputs is None else Job.inputs == job.inputs
    duplicates = select(Job.id).where(
        Job.task == job.task, Job.participant_id == job.participant_id, has_same_inputs, Job.id != job.id
    )
    db.execute(delete(Job).where(Job.id.in_(duplicates.with_for_update(skip_locked=True))))


def schedule_periodic_job(
    db: Session, task: Task, current_job: Job | None = None, *, run_immediately: bool = False
) -> None:
    """Enqueue the next run of a periodic task, unless a job other than current_job is waiting for it."""
    acquire_advisory_lock(db, task)
    if not db.scalar(select(Job.id).where(Job.task == task, Job.id != (current_job.id if current_job else 0))):
        enqueue_job(db, task, delay=timedelta(seconds=0 if run_immediately else get_settings().watch_s))


def schedule_all_scoring(db: Session) -> None:
    """Enqueue a background mood scoring of every participant."""
    for participant_id in db.scalars(select(Participant.id)).all():
        enqueue_job(db, Task.SCORE_MOOD, priority=Priority.BACKGROUND, participant_id=participant_id)


def list_unfinished_tasks(db: Session) -> list[Task]:
    """Return the task of each waiting or running job, except scheduled jobs that are not yet due."""
    is_scheduled = Job.task.in_([Task.DISCARD, Task.EXPIRE_AUDIO, Task.CHECK_DEVICES, *ALERT_TASKS])
    return list(
        db.scalars(select(Job.task).where(~is_scheduled | (func.coalesce(Job.first_due_at, Job.due_at) <= func.now())))
    )


@event.listens_for(Session, "after_commit")
def _notify_queues(db: Session) -> None:
    for queue in db.info.pop("queues", ()):
        notify_queue(queue)
