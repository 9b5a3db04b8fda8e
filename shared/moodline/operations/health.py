"""The platform's health: queues, failing jobs, paging and backups."""

from dataclasses import dataclass

from sqlalchemy import String, cast, func, select
from sqlalchemy.orm import Session

from moodline.db.models import Backup, Job, Participant, Recording, RecordingState, get_utc_now
from moodline.db.models.jobs import ALERT_QUEUE, TRAININGS
from moodline.domain.alerts.paging_status import (
    PagingStatus,
    count_undeliverable_urgent_alerts,
    count_unowned_alerts,
    get_paging_status,
)
from moodline.infra.crypto.keys import KeyUnavailableError
from moodline.infra.jobs.broker import WORKERS
from moodline.infra.jobs.scheduling import MAX_ATTEMPTS, Priority


@dataclass(frozen=True)
class QueueStatus:
    """The due and running jobs of one queue."""

    depth: int = 0
    oldest_s: float = 0
    """The longest wait, excluding backlogs and background jobs."""


@dataclass(frozen=True)
class HealthStatus:
    """What `moodline status` and the records service's metrics report."""

    queues: dict[str, QueueStatus]
    failing_jobs: dict[str, int]
    jobs_held_by_key: int
    failed_recording_count: int
    paging: PagingStatus
    undeliverable_urgent_alerts: int
    unowned_alerts: int
    backup_age_s: float
    """Seconds since the last complete backup, or with none, since the first participant was created."""


def collect_health_status(db: Session) -> HealthStatus:
    """Return the current status."""
    due_since = func.coalesce(Job.first_due_at, Job.due_at)
    # As text, because a later release may have enqueued a task that this one does not know.
    task = cast(Job.task, String)
    oldest = func.min(due_since).filter(Job.priority <= Priority.NEW)
    waiting = select(Job.queue, func.count(), oldest).where(due_since <= func.now(), Job.task.not_in(TRAININGS))
    queues = dict.fromkeys((*WORKERS, ALERT_QUEUE), QueueStatus()) | {
        name: QueueStatus(depth, (get_utc_now() - oldest_due_at).total_seconds() if oldest_due_at else 0)
        for name, depth, oldest_due_at in db.execute(waiting.group_by(Job.queue))
    }
    failing = select(task, func.count()).where(Job.attempts > MAX_ATTEMPTS).group_by(task)
    backed_up_at = db.scalar(select(func.max(Backup.finished_at))) or db.scalar(
        select(func.min(Participant.created_at))
    )
    paging = get_paging_status(db)
    return HealthStatus(
        queues,
        dict(db.execute(failing).all()),
        db.execute(select(func.count()).where(Job.last_error == KeyUnavailableError.__name__)).scalar_one(),
        db.execute(select(func.count()).where(Recording.state == RecordingState.FAILED)).scalar_one(),
        paging,
        count_undeliverable_urgent_alerts(db, paging),
        count_unowned_alerts(db),
        (get_utc_now() - (backed_up_at or get_utc_now())).total_seconds(),
    )
