"""The emergency access page."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from moodline.infra.web.errors import Line
from moodline_records.auth.policy import Database
from moodline_records.emergency import service
from moodline_records.emergency.permissions import CanOpenEmergencyAccess, CanViewEmergencyPage
from moodline_records.emergency.schemas import EmergencyAccessCreate, Reason
from moodline_records.web.rendering import render_page

router = APIRouter(prefix="/emergency", include_in_schema=False)


@router.get("")
def show_form(request: Request, principal: CanViewEmergencyPage) -> Response:
    """Show the form."""
    return render_page(request, "emergency")


@router.post("")
def open_access(
    request: Request,
    db: Database,
    principal: CanOpenEmergencyAccess,
    participant_code: Annotated[Line, Form()],
    reason: Annotated[Reason, Form()],
) -> Response:
    """Open an emergency access, and link to the participant."""
    body = EmergencyAccessCreate(participant_code=participant_code, reason=reason)
    return render_page(request, "emergency", opened=service.open_emergency_access(db, principal, body))
