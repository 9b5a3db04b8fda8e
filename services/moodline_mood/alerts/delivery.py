"""The jobs that deliver and escalate alerts.

A delivery job derives who is due a message from the alert's recorded attempts, so it is safe to run at any time. A
message is recorded after it is sent, so a crash in between repeats it and never loses it.
"""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Account, Alert, AlertEventType, Channel, Delivery, Job, get_utc_now
from moodline.domain.alerts.events import append_event
from moodline.domain.alerts.ownership import find_owner_addresses
from moodline.domain.alerts.scheduling import CHANNEL_TASKS, IS_PAGING, schedule_delivery
from moodline.infra.jobs.runner import compute_retry_delay_s
from moodline.infra.jobs.scheduling import delete_duplicate_jobs, reschedule_job
from moodline.settings import get_settings
from moodline_mood.alerts.messages import Message, Urgency
from moodline_mood.alerts.smtp import EmailSender, get_email_sender
from moodline_mood.alerts.webhook import WebhookSender, get_webhook_sender

TASK_CHANNELS = {task: channel for channel, task in CHANNEL_TASKS.items()}
NO_ADDRESS = "no recipient has an email address."


type Sender = EmailSender | WebhookSender


def _get_sender(db: Session, channel: Channel) -> Sender | None:
    return get_email_sender(db) if channel is Channel.EMAIL else get_webhook_sender()


def find_configured_channels(db: Session) -> list[Channel]:
    """Return the channels whose settings this process has."""
    return [channel for channel in Channel if _get_sender(db, channel)]


def deliver_messages(db: Session, job: Job) -> None:
    """Send the test message or the alert that job.inputs names, over the channel of job.task."""
    channel = TASK_CHANNELS[job.task]
    inputs = job.inputs or {}
    sender = _get_sender(db, channel)
    if sender is None:
        return  # review_alerts resumes the delivery once the channel is configured
    if "test_account" in inputs:
        _deliver_test_message(db, job, sender, UUID(inputs["test_account"]))
        return
    acquire_advisory_lock(db, job.task, inputs["alert"])
    delete_duplicate_jobs(db, job)
    alert = db.scalar(select(Alert).where(Alert.id == inputs["alert"], IS_PAGING))
    if alert:
        _deliver_alert(db, job, sender, alert)


def _deliver_test_message(db: Session, job: Job, sender: Sender, account_id: UUID) -> None:
    address = db.scalar(select(Account.email).filter_by(id=account_id))
    message = Message(f"test-{job.id}", Urgency.TEST, "/")
    _send_and_record(db, sender, message, {account_id: address} if address else {})


def _deliver_alert(db: Session, job: Job, sender: Sender, alert: Alert) -> None:
    channel = sender.channel
    assert alert.paging_from
    if alert.paging_from > get_utc_now():
        reschedule_job(db, job, delay=alert.paging_from - get_utc_now())
        return
    addresses = find_owner_addresses(db, alert.id) if channel is Channel.EMAIL else {}
    recipient_ids: list[UUID | None] = [*addresses] if channel is Channel.EMAIL else [None]
    attempts = select(Delivery.recipient_id, func.max(Delivery.at), func.count())
    attempts = attempts.filter_by(alert_id=alert.id, channel=channel, error=None).group_by(Delivery.recipient_id)
    successes = db.execute(attempts).all()
    repeat_interval = timedelta(seconds=get_settings().urgent_repeat_s)
    repeat_times = {
        recipient_id: at + repeat_interval for recipient_id, at, _ in successes if recipient_id in recipient_ids
    }
    due_ids = [
        recipient_id
        for recipient_id in recipient_ids
        if recipient_id not in repeat_times or (alert.urgent and repeat_times[recipient_id] <= get_utc_now())
    ]
    message = Message.from_alert(alert, sum(count for _, _, count in successes))
    if not recipient_ids:  # a change of account or team schedules the next job
        _record_missing_address(db, sender, message)
        return
    due_addresses = {due_id: addresses[due_id] for due_id in due_ids if due_id}
    errors = _send_and_record(db, sender, message, due_addresses) if due_ids else {}
    if any(errors.values()):
        reschedule_job(db, job, delay=timedelta(seconds=compute_retry_delay_s(job)), attempts=job.attempts)
    elif alert.urgent:
        repeat_times |= dict.fromkeys(due_ids, get_utc_now() + repeat_interval)
        reschedule_job(db, job, delay=min(repeat_times.values()) - get_utc_now())


def _record_missing_address(db: Session, sender: Sender, message: Message) -> None:
    attempts = select(Delivery.error).filter_by(alert_id=message.alert_id, channel=Channel.EMAIL)
    if db.scalar(attempts.order_by(Delivery.id.desc()).limit(1)) != NO_ADDRESS:
        _send_and_record(db, sender, message, {})


def _send_and_record(
    db: Session, sender: Sender, message: Message, addresses: Mapping[UUID, str]
) -> dict[UUID | None, str | None]:
    """Send message and record each attempt. Return each recipient's error, or None for a success."""
    errors: dict[UUID | None, str | None] = {None: NO_ADDRESS}
    if isinstance(sender, WebhookSender):
        errors = {None: sender.send_message(message)}
    elif addresses:
        errors = dict(sender.send_message(message, addresses).items())
    # Successes last: the latest attempt gives the channel's status, and one bad address is not an outage.
    for recipient_id, error in sorted(errors.items(), key=lambda item: item[1] is None):
        db.add(
            Delivery(
                alert_id=message.alert_id,
                participant_id=message.participant_id,
                channel=sender.channel,
                recipient_id=recipient_id,
                error=error,
            )
        )
    return errors


def escalate_alert(db: Session, job: Job) -> None:
    """Give the alert in job.inputs to the on-call group too, if it is still open."""
    query = select(Alert).where(Alert.id == (job.inputs or {})["alert"], IS_PAGING, Alert.escalated_at.is_(None))
    alert = db.scalar(query.with_for_update(key_share=True))
    if alert:
        alert.escalated_at = get_utc_now()
        append_event(db, alert, AlertEventType.ESCALATED)
        schedule_delivery(db, alert, Channel.EMAIL)
