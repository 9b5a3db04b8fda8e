"""REST routes for alerts."""

from uuid import UUID

from fastapi import APIRouter

from moodline.db.models import AlertStatus
from moodline_records.alerts import service
from moodline_records.alerts.permissions import (
    CanAcknowledgeAlert,
    CanDismissAlert,
    CanReadAlerts,
    CanReviewSpeechAlerts,
    CanSwitchSpeechAlerts,
)
from moodline_records.alerts.schemas import (
    Acknowledgement,
    AlertOut,
    DeliveryOut,
    Dismissal,
    SpeechAlertChange,
    SpeechAlertStatus,
)
from moodline_records.auth.policy import Database
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1", tags=["alerts"])


@router.get("/alerts")
def list_alerts(
    db: Database,
    principal: CanReadAlerts,
    pager: Pagination,
    status: AlertStatus = AlertStatus.OPEN,
    participant_id: UUID | None = None,
) -> Page[AlertOut]:
    """List the alerts of the caller's participants, and those that the caller owns while on call."""
    return service.list_alerts(db, principal, pager, status, participant_id)


@router.get("/alerts/{id}")
def get_alert(id: UUID, db: Database, principal: CanReadAlerts) -> AlertOut:
    """Return an alert with its history."""
    return service.get_alert(db, principal, id)


@router.get("/alerts/{id}/deliveries")
def list_alert_deliveries(id: UUID, db: Database, principal: CanReadAlerts, pager: Pagination) -> Page[DeliveryOut]:
    """List every attempt to send the alert by email or to the webhook."""
    return service.list_deliveries(db, principal, pager, id)


@router.post("/alerts/{id}/acknowledge")
def acknowledge_alert(
    id: UUID, db: Database, principal: CanAcknowledgeAlert, body: Acknowledgement | None = None
) -> AlertOut:
    """Acknowledge an alert, which stops its messages."""
    return service.handle_alert(db, principal, id, AlertStatus.ACKNOWLEDGED, body.note if body else None)


@router.post("/alerts/{id}/dismiss")
def dismiss_alert(id: UUID, body: Dismissal, db: Database, principal: CanDismissAlert) -> AlertOut:
    """Dismiss an alert, with a reason."""
    return service.handle_alert(db, principal, id, AlertStatus.DISMISSED, body.note)


@router.get("/speech-alerts")
def review_speech_alerts(db: Database, principal: CanReviewSpeechAlerts) -> SpeechAlertStatus:
    """Compare speech alerts, shown or not, with this site's ratings."""
    return service.get_speech_alert_status(db)


@router.put("/speech-alerts")
def switch_speech_alerts(body: SpeechAlertChange, db: Database, principal: CanSwitchSpeechAlerts) -> SpeechAlertStatus:
    """Show or hide speech alerts for the whole site."""
    return service.set_speech_alerts_enabled(db, principal, body)
