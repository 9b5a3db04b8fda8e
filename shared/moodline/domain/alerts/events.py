"""Appends events to an alert. Its status changes only together with one."""

from uuid import UUID

from sqlalchemy.orm import Session

from moodline.db.models import Alert, AlertEvent, AlertEventType, AlertStatus


def append_event(
    db: Session, alert: Alert, event_type: AlertEventType, author_id: UUID | None = None, description: str | None = None
) -> None:
    """Record that something happened to alert; author_id is None if the platform caused it."""
    event = AlertEvent(
        alert_id=alert.id,
        participant_id=alert.participant_id,
        type=event_type,
        author_id=author_id,
        description=description,
    )
    db.add(event)


def close_alert(db: Session, alert: Alert, status: AlertStatus, author_id: UUID | None = None) -> None:
    """Give alert a status other than `open`, and record the event of the same name."""
    alert.status = status
    append_event(db, alert, AlertEventType(status), author_id)
