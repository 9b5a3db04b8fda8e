"""Stores new alerts, and starts their delivery."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy.orm import Session

from moodline.db.models import Alert, AlertEventType, AlertStatus, Channel, Task, get_utc_now
from moodline.domain.alerts.events import append_event
from moodline.domain.alerts.scheduling import schedule_delivery
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.mood.alert_kinds import AlertKind
from moodline.settings import get_settings

HISTORY_AGE = timedelta(days=7)


@dataclass(frozen=True)
class AlertCondition:
    """A reason for an alert."""

    kind: AlertKind
    summary: str
    since: datetime
    until: datetime
    occurred_at: datetime
    evidence: dict[str, Any] = field(default_factory=dict)
    direction: str | None = None
    is_urgent: bool = False
    is_history: bool = False
    """It was found in data older than HISTORY_AGE, and so pages nobody."""
    is_ongoing: bool = True
    """No later data supersedes it."""
    is_from_rescoring: bool = False
    """It was found by analysing stored calls again, and no new call is part of it, so it pages nobody."""
    is_provisional: bool = False
    """Data that could change it is still being analysed, so it keeps an existing alert but raises none."""

    @property
    def is_past(self) -> bool:
        """Whether it is both history and superseded, so that its alert starts closed."""
        return self.is_history and not self.is_ongoing


def raise_alert(
    db: Session,
    participant_id: UUID,
    condition: AlertCondition,
    *,
    author_id: UUID | None = None,
    is_shadow: bool = False,
    should_page: bool = True,
) -> Alert:
    """Store and return a new alert. It pages unless it is in shadow or history, or should_page is false."""
    alert = Alert(
        participant_id=participant_id,
        kind=condition.kind,
        direction=condition.direction,
        since=condition.since,
        until=condition.until,
        occurred_at=condition.occurred_at,
        summary=condition.summary,
        evidence=condition.evidence,
        urgent=condition.is_urgent,
        shadow=is_shadow,
        from_history=condition.is_history,
        status=AlertStatus.PAST if condition.is_past else AlertStatus.OPEN,
    )
    db.add(alert)
    db.flush()
    append_event(db, alert, AlertEventType.RAISED, author_id)
    if should_page and not (is_shadow or condition.is_history or condition.is_from_rescoring):
        start_paging(db, alert)
    return alert


def start_paging(db: Session, alert: Alert) -> None:
    """Schedule alert's delivery on every channel and, if it is urgent, its escalation."""
    alert.paging_from = get_utc_now()
    for channel in Channel:
        schedule_delivery(db, alert, channel)
    if alert.urgent:
        enqueue_job(
            db,
            Task.ESCALATE,
            priority=Priority.FIRST,
            delay=timedelta(seconds=get_settings().escalation_s),
            participant_id=alert.participant_id,
            inputs={"alert": str(alert.id)},
        )
