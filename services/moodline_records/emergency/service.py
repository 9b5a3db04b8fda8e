"""Gives a clinician temporary access to any participant, with a reason that an auditor reviews."""

from datetime import timedelta
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import Account, EmergencyAccess, Participant, get_utc_now
from moodline.infra.crypto.field_encryption import decrypt_field, encrypt_field
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline.infra.web.rate_limit import count_attempt
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.emergency.schemas import EmergencyAccessCreate, EmergencyOut
from moodline_records.web.pagination import Page, Pager

ACCESS_LIFETIME = timedelta(hours=4)
MAX_OPENINGS_PER_WINDOW = 10
ERASED_REASON = "The reason was deleted when the participant was erased."


def _build_response(db: Session, access: EmergencyAccess) -> EmergencyOut:
    return EmergencyOut(
        id=access.id,
        account=db.get_one(Account, access.account_id).name,
        participant_id=access.participant_id,
        reason=decrypt_field(access.sealed_reason) or ERASED_REASON,
        opened_at=access.opened_at,
        expires_at=access.expires_at,
        reviewed_at=access.reviewed_at,
    )


def open_emergency_access(db: Session, principal: Principal, body: EmergencyAccessCreate) -> EmergencyOut:
    """Make the participant visible to the principal for ACCESS_LIFETIME."""
    count_attempt(f"emergency {principal.account.id}", MAX_OPENINGS_PER_WINDOW)
    participant_id = db.scalar(select(Participant.id).filter_by(code=body.participant_code))
    if participant_id is None:
        raise build_not_found_error("participant")
    access = EmergencyAccess(
        participant_id=participant_id,
        account_id=principal.account.id,
        sealed_reason=encrypt_field(body.reason),
        expires_at=get_utc_now() + ACCESS_LIFETIME,
    )
    db.add(access)
    db.flush()
    scope = get_audit_scope(db)
    scope.participant_id = participant_id
    scope.object_id = access.id
    return _build_response(db, access)


def list_emergency_accesses(db: Session, pager: Pager, *, is_reviewed: bool) -> Page[EmergencyOut]:
    """Return a page of the reviewed or of the unreviewed accesses."""
    query = select(EmergencyAccess).where(EmergencyAccess.reviewed_at.is_not(None) == is_reviewed)
    return pager.fetch_page(db, query, [EmergencyAccess.opened_at, EmergencyAccess.id], partial(_build_response, db))


def review_emergency_access(db: Session, principal: Principal, access_id: UUID) -> EmergencyOut:
    """Mark another account's emergency access as reviewed."""
    access = db.get(EmergencyAccess, access_id)
    if access is None:
        raise build_not_found_error("emergency access")
    if access.account_id == principal.account.id:
        raise ApiError(403, "forbidden", "You cannot review your own emergency access.")
    access.reviewed_at = access.reviewed_at or get_utc_now()
    get_audit_scope(db).participant_id = access.participant_id
    return _build_response(db, access)
