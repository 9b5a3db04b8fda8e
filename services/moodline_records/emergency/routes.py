"""REST routes for emergency access."""

from uuid import UUID

from fastapi import APIRouter

from moodline_records.audit.permissions import CanReadAudit
from moodline_records.auth.policy import Database
from moodline_records.emergency import service
from moodline_records.emergency.permissions import CanOpenEmergencyAccess, CanReviewEmergencyAccess
from moodline_records.emergency.schemas import EmergencyAccessCreate, EmergencyOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/emergency-accesses", tags=["emergency access"])


@router.post("", status_code=201)
def open_emergency_access(body: EmergencyAccessCreate, db: Database, principal: CanOpenEmergencyAccess) -> EmergencyOut:
    """Open a participant outside the caller's care teams for 4 hours."""
    return service.open_emergency_access(db, principal, body)


@router.get("")
def list_emergency_accesses(
    db: Database, principal: CanReadAudit, pager: Pagination, reviewed: bool = False
) -> Page[EmergencyOut]:
    """List emergency accesses."""
    return service.list_emergency_accesses(db, pager, is_reviewed=reviewed)


@router.post("/{id}/review")
def review_emergency_access(id: UUID, db: Database, principal: CanReviewEmergencyAccess) -> EmergencyOut:
    """Mark an emergency access as reviewed."""
    return service.review_emergency_access(db, principal, id)
