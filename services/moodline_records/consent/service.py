"""Grants and withdraws consent."""

from datetime import UTC, date, datetime, time
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Consent, Participant, Scope, Task, get_utc_now
from moodline.domain.revocation_log import schedule_log_entry
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.infra.web.errors import ApiError
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal, get_visible_participant
from moodline_records.consent.schemas import ConsentOut
from moodline_records.web.pagination import Page, Pager

EARLIEST_CONSENT = datetime(1990, 1, 1, tzinfo=UTC)


def list_consents(db: Session, principal: Principal, participant_id: UUID, pager: Pager) -> Page[ConsentOut]:
    """Return a page of the participant's consent periods, including withdrawn ones."""
    get_visible_participant(db, principal, participant_id)
    query = select(Consent).filter_by(participant_id=participant_id)
    return pager.fetch_page(db, query, [Consent.granted_at, Consent.id], ConsentOut.model_validate)


def grant_consent(
    db: Session, principal: Principal, participant_id: UUID, scope: Scope, effective_from: datetime | date | None
) -> ConsentOut:
    """Start a period of consent unless one is current, and set its effective_from if that is given."""
    participant = get_visible_participant(db, principal, participant_id)
    consent = _find_current_consent(db, participant, scope) or Consent(participant_id=participant_id, scope=scope)
    if effective_from:
        consent.effective_from = _resolve_effective_from(participant, effective_from)
    db.add(consent)
    db.flush()
    get_audit_scope(db).object_id = consent.id
    return ConsentOut.model_validate(consent)


def withdraw_consent(db: Session, principal: Principal, participant_id: UUID, scope: Scope) -> None:
    """End the current period of consent, if there is one."""
    consent = _find_current_consent(db, get_visible_participant(db, principal, participant_id), scope)
    if consent is None:
        return
    consent.withdrawn_at = get_utc_now()
    get_audit_scope(db).object_id = consent.id
    schedule_log_entry(db, consent.id)
    if scope is Scope.ANNOTATION:
        enqueue_job(db, Task.WITHDRAW_CLIPS, priority=Priority.FIRST, participant_id=participant_id)


def _resolve_effective_from(participant: Participant, value: datetime | date) -> datetime:
    zone = ZoneInfo(participant.time_zone or "UTC")
    effective_from = value if isinstance(value, datetime) else datetime.combine(value, time(), zone)
    if not EARLIEST_CONSENT <= effective_from <= get_utc_now():
        raise ApiError(422, "invalid", "effective_from is in the future, or before 1990.")
    return effective_from


def _find_current_consent(db: Session, participant: Participant, scope: Scope) -> Consent | None:
    acquire_advisory_lock(db, "consent", participant.id)
    return db.scalar(select(Consent).filter_by(participant_id=participant.id, scope=scope, withdrawn_at=None))
