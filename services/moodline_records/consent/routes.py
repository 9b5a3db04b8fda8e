"""REST routes for consent."""

from uuid import UUID

from fastapi import APIRouter

from moodline.db.models import Scope
from moodline_records.auth.policy import Database
from moodline_records.consent import service
from moodline_records.consent.permissions import CanGrantConsent, CanReadConsents, CanWithdrawConsent
from moodline_records.consent.schemas import ConsentGrant, ConsentOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/participants/{participant_id}/consents", tags=["consent"])


@router.get("")
def list_consents(
    participant_id: UUID, db: Database, principal: CanReadConsents, pager: Pagination
) -> Page[ConsentOut]:
    """List every period of consent, including withdrawn ones."""
    return service.list_consents(db, principal, participant_id, pager)


@router.put("/{scope}")
def grant_consent(
    participant_id: UUID, scope: Scope, db: Database, principal: CanGrantConsent, body: ConsentGrant | None = None
) -> ConsentOut:
    """Record consent. With `effective_from`, this also corrects the date of a current consent."""
    return service.grant_consent(db, principal, participant_id, scope, body.effective_from if body else None)


@router.delete("/{scope}", status_code=204)
def withdraw_consent(participant_id: UUID, scope: Scope, db: Database, principal: CanWithdrawConsent) -> None:
    """Withdraw consent immediately, also for calls that are waiting to be analysed."""
    service.withdraw_consent(db, principal, participant_id, scope)
