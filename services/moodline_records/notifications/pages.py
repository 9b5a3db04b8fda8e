"""The page for checking alert delivery."""

from fastapi import APIRouter, Request, Response

from moodline_records.auth.policy import Database
from moodline_records.notifications import service
from moodline_records.notifications.permissions import CanReadNotificationStatus, CanSendTestMessages
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(prefix="/notifications", include_in_schema=False)


@router.get("")
def show_notification_status(
    request: Request, db: Database, principal: CanReadNotificationStatus, expected: int = 0
) -> Response:
    """Show the status. The page refreshes until each channel has a test result whose id is at least `expected`."""
    status = service.get_notification_status(db)
    new_test_count = sum(test.id >= expected for test in status.tests)
    is_waiting = expected > 0 and new_test_count < len(status.channels)
    response = render_page(request, "notifications", status=status, is_waiting=is_waiting)
    if is_waiting:
        response.headers["Refresh"] = "2"
    return response


@router.post("/test")
def send_test_messages(db: Database, principal: CanSendTestMessages) -> Response:
    """Send test messages, and wait for their results."""
    last_test_id = max((test.id for test in service.send_test_messages(db, principal).tests), default=0)
    return redirect_to(f"/notifications?expected={last_test_id + 1}")
