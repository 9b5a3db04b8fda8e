"""The list of open alerts, and the page that an alert's messages link to."""

from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Form, Request, Response

from moodline.db.models import AlertStatus
from moodline.domain.alerts.paging_status import get_paging_status
from moodline.domain.time_zones import load_time_zones
from moodline_records.alerts import service
from moodline_records.alerts.permissions import CanAcknowledgeAlert, CanDismissAlert, CanReadAlerts
from moodline_records.alerts.schemas import AlertOut
from moodline_records.auth.policy import Database
from moodline_records.web.pagination import Pager, Pagination
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(prefix="/alerts", include_in_schema=False)
MAX_LISTED_ALERTS = 200
ReturnPage = Annotated[Literal["participant", "alert"], Form()]


@router.get("")
def show_open_alerts(request: Request, db: Database, principal: CanReadAlerts) -> Response:
    """Show the caller's open alerts."""
    alerts = service.list_open_alerts(db, principal, MAX_LISTED_ALERTS + 1)
    return render_page(
        request,
        "alerts",
        alerts=alerts[:MAX_LISTED_ALERTS],
        has_more=len(alerts) > MAX_LISTED_ALERTS,
        paging_problems=get_paging_status(db).problems,
    )


@router.get("/{id}")
def show_alert(id: UUID, request: Request, db: Database, principal: CanReadAlerts, pager: Pagination) -> Response:
    """Show an alert with its history and messages."""
    alert = service.get_alert(db, principal, id)
    participant, can_open_participant = service.get_alert_participant(db, principal, alert)
    return render_page(
        request,
        "alert",
        alert=alert,
        participant=participant,
        can_open_participant=can_open_participant,
        zone=load_time_zones(db, [participant.id])[participant.id],
        deliveries=service.list_deliveries(db, principal, Pager(25, pager.after, "descending"), id),
    )


@router.post("/{id}/acknowledge")
def acknowledge_alert(
    id: UUID,
    db: Database,
    principal: CanAcknowledgeAlert,
    note: Annotated[str, Form(max_length=10_000)] = "",
    back: ReturnPage = "participant",
) -> Response:
    """Acknowledge an alert."""
    return _redirect_back(service.handle_alert(db, principal, id, AlertStatus.ACKNOWLEDGED, note.strip() or None), back)


@router.post("/{id}/dismiss")
def dismiss_alert(
    id: UUID,
    db: Database,
    principal: CanDismissAlert,
    note: Annotated[str, Form(pattern=r"\S", max_length=10_000)],
    back: ReturnPage = "participant",
) -> Response:
    """Dismiss an alert."""
    return _redirect_back(service.handle_alert(db, principal, id, AlertStatus.DISMISSED, note.strip()), back)


def _redirect_back(alert: AlertOut, page_name: str) -> Response:
    return redirect_to(f"/alerts/{alert.id}" if page_name == "alert" else f"/participants/{alert.participant_id}")
