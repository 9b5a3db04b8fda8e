"""REST routes for the audit trail."""

from uuid import UUID

from fastapi import APIRouter

from moodline.domain.audit import Action
from moodline.domain.audit_chain import Checkpoint, Verification, verify_chain
from moodline_records.audit import service
from moodline_records.audit.permissions import CanReadAudit, CanVerifyAudit
from moodline_records.audit.schemas import EventOut
from moodline_records.auth.policy import Database
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/audit", tags=["audit"])


@router.get("")
def list_events(
    db: Database,
    principal: CanReadAudit,
    pager: Pagination,
    participant_id: UUID | None = None,
    account_id: UUID | None = None,
    action: Action | None = None,
) -> Page[EventOut]:
    """List audit events."""
    return service.list_events(db, pager, participant_id, account_id, action)


@router.post("/verification")
def verify_trail(db: Database, principal: CanVerifyAudit, body: Checkpoint | None = None) -> Verification:
    """Verify the whole chain and, given an earlier checkpoint, that the chain still includes it."""
    return verify_chain(db, body)
