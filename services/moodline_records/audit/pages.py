"""The auditor's page."""

from uuid import UUID

from fastapi import APIRouter, Request, Response

from moodline.infra.web.errors import Line
from moodline_records.audit import service
from moodline_records.audit.permissions import CanReadAudit
from moodline_records.auth.policy import Database
from moodline_records.emergency import service as emergency_service
from moodline_records.emergency.permissions import CanReviewEmergencyAccess
from moodline_records.web.pagination import Pagination
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(prefix="/audit", include_in_schema=False)


@router.get("")
def show_participant_trail(
    request: Request, db: Database, principal: CanReadAudit, pager: Pagination, participant: Line | None = None
) -> Response:
    """Show who accessed a participant, and the emergency accesses that await review."""
    return render_page(
        request,
        "audit",
        participant=participant,
        summaries=service.summarize_participant_access(db, participant),
        emergencies=emergency_service.list_emergency_accesses(db, pager, is_reviewed=False).items,
    )


@router.post("/emergencies/{id}")
def mark_reviewed(id: UUID, db: Database, principal: CanReviewEmergencyAccess) -> Response:
    """Mark an emergency access as reviewed."""
    emergency_service.review_emergency_access(db, principal, id)
    return redirect_to("/audit")
