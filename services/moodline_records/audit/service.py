"""Reads the audit trail."""

from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from moodline.db.models import Account, Participant
from moodline.db.models.staff import AuditEvent
from moodline.domain.audit import Action
from moodline_records.audit.schemas import AccessSummary, EventOut
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.policy import parse_uuid
from moodline_records.web.pagination import Page, Pager


def list_events(
    db: Session, pager: Pager, participant_id: UUID | None, account_id: UUID | None, action: Action | None
) -> Page[EventOut]:
    """Return a page of the events that match each filter that is not None."""
    filters = {"participant_id": participant_id, "account_id": account_id, "action": action}
    query = select(AuditEvent).filter_by(**{name: value for name, value in filters.items() if value})
    return pager.fetch_page(db, query, [AuditEvent.id], EventOut.model_validate)


def summarize_participant_access(db: Session, code_or_id: str | None) -> list[AccessSummary]:
    """Return what staff did about a participant, latest first. An erased participant is found by id."""
    participant_id = db.scalar(select(Participant.id).filter_by(code=code_or_id)) or parse_uuid(code_or_id)
    get_audit_scope(db).participant_id = participant_id
    if participant_id is None:
        return []
    group = (Account.name.label("account_name"), AuditEvent.action, AuditEvent.outcome)
    last_at = func.max(AuditEvent.at).label("last_at")
    query = (
        select(*group, func.count().label("event_count"), func.min(AuditEvent.at).label("first_at"), last_at)
        .select_from(AuditEvent)
        .outerjoin(Account, Account.id == AuditEvent.account_id)
        .where(AuditEvent.participant_id == participant_id, AuditEvent.device_id.is_(None))
    )
    return [AccessSummary.model_validate(row) for row in db.execute(query.group_by(*group).order_by(last_at.desc()))]
