"""Enqueues the jobs that check ratings and deliver alerts. A duplicate job is harmless."""

from uuid import UUID

from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from moodline.db.models import Alert, Channel, Task
from moodline.domain.alerts.ownership import IS_OPEN, has_active_clinician, is_on_care_team
from moodline.infra.jobs.scheduling import Priority, enqueue_job

CHANNEL_TASKS = {Channel.EMAIL: Task.SEND_EMAIL, Channel.WEBHOOK: Task.POST_WEBHOOK}
IS_PAGING = IS_OPEN & Alert.paging_from.is_not(None)


def schedule_rating_check(db: Session, participant_id: UUID | None, priority: int = Priority.FIRST) -> None:
    """Have the participant's new, corrected and retracted assessments checked for alerts."""
    enqueue_job(db, Task.CHECK_RATINGS, priority=priority, participant_id=participant_id)


def schedule_delivery(db: Session, alert: Alert, channel: Channel) -> None:
    """Have alert sent over channel to each recipient that is due a message."""
    priority = Priority.FIRST if alert.urgent else Priority.NEW
    inputs = {"alert": str(alert.id)}
    enqueue_job(db, CHANNEL_TASKS[channel], priority=priority, participant_id=alert.participant_id, inputs=inputs)


def schedule_deliveries(db: Session, channel: Channel, *conditions: ColumnElement[bool]) -> None:
    """Schedule the delivery of each open, paging alert that meets conditions."""
    for alert in db.scalars(select(Alert).where(IS_PAGING, *conditions)).all():
        schedule_delivery(db, alert, channel)


def notify_after_team_change(db: Session, participant_id: UUID | None) -> None:
    """Email the participant's open alerts to whoever owns them now."""
    schedule_deliveries(db, Channel.EMAIL, Alert.participant_id == participant_id)


def notify_after_account_change(db: Session, account_id: UUID) -> None:
    """Email each open alert whose owners a change to the account can have affected."""
    is_affected = or_(
        is_on_care_team(account_id), Alert.escalated_at.is_not(None), ~has_active_clinician(Alert.participant_id)
    )
    schedule_deliveries(db, Channel.EMAIL, is_affected)
