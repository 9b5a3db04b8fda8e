"""REST routes for checking alert delivery."""

from fastapi import APIRouter

from moodline_records.auth.policy import Database
from moodline_records.notifications import service
from moodline_records.notifications.permissions import CanReadNotificationStatus, CanSendTestMessages
from moodline_records.notifications.schemas import NotificationStatus

router = APIRouter(prefix="/v1/notifications", tags=["alerts"])


@router.get("")
def get_notification_status(db: Database, principal: CanReadNotificationStatus) -> NotificationStatus:
    """Return whether alerts can be delivered, and the results of test messages."""
    return service.get_notification_status(db)


@router.post("/test", status_code=202)
def send_test_messages(db: Database, principal: CanSendTestMessages) -> NotificationStatus:
    """Email the caller and post to the webhook. The results appear in `tests` within seconds."""
    return service.send_test_messages(db, principal)
