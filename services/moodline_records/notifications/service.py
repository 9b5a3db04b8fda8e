"""Lets an administrator check that alerts can be delivered."""

from sqlalchemy.orm import Session

from moodline.db.models import Channel, Delivery
from moodline.domain.alerts.paging_status import find_recipient_gaps, get_paging_status
from moodline.domain.alerts.scheduling import CHANNEL_TASKS
from moodline.infra.jobs.scheduling import enqueue_job
from moodline.infra.web.errors import ApiError
from moodline.infra.web.rate_limit import count_attempt
from moodline_records.alerts.responses import select_deliveries
from moodline_records.auth.principal import Principal
from moodline_records.notifications.schemas import NotificationStatus, TestDeliveryOut

MAX_LISTED_TESTS = 10
MAX_TESTS_PER_WINDOW = 20


def get_notification_status(db: Session) -> NotificationStatus:
    """Return the state of each channel, and the results of the last test messages."""
    status = get_paging_status(db)
    query = select_deliveries().where(Delivery.alert_id.is_(None)).order_by(Delivery.id.desc())
    rows = db.execute(query.limit(MAX_LISTED_TESTS))
    return NotificationStatus(
        channels=list(status.channel_errors),
        problems=status.problems,
        warnings=find_recipient_gaps(db, status),
        tests=[TestDeliveryOut.model_validate(vars(delivery) | {"recipient": name}) for delivery, name in rows],
    )


def send_test_messages(db: Session, principal: Principal) -> NotificationStatus:
    """Enqueue a test message on each configured channel, and return the status from before it is sent."""
    status = get_notification_status(db)
    if not get_paging_status(db).is_worker_running:
        raise ApiError(409, "conflict", "The mood service, which sends messages, is not running.")
    if not status.channels:
        raise ApiError(409, "conflict", "No channel is configured. Set MOODLINE_SMTP_URL or MOODLINE_WEBHOOK_URL.")
    if Channel.EMAIL in status.channels and not principal.account.email:
        raise ApiError(409, "conflict", "The test email goes to you, and your account has no email address. Set one.")
    count_attempt(f"test message {principal.account.id}", MAX_TESTS_PER_WINDOW)
    for channel in status.channels:
        enqueue_job(db, CHANNEL_TASKS[channel], inputs={"test_account": str(principal.account.id)})
    return status
