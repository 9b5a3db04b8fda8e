"""Requests erasures, which the preprocessing service performs."""

from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from moodline.db.models import Consent, Device, Erasure, Task, get_utc_now
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal, get_visible_participant
from moodline_records.erasures.schemas import ErasureOut
from moodline_records.web.pagination import Page, Pager


def request_erasure(db: Session, principal: Principal, participant_id: UUID, code: str) -> ErasureOut:
    """Revoke the participant's devices and consents, and enqueue their erasure. code must be theirs."""
    if code != get_visible_participant(db, principal, participant_id).code:
        raise ApiError(422, "invalid", "That is not this participant's code. Nothing was erased.")
    now = get_utc_now()
    db.execute(update(Device).filter_by(participant_id=participant_id, revoked_at=None).values(revoked_at=now))
    db.execute(update(Consent).filter_by(participant_id=participant_id, withdrawn_at=None).values(withdrawn_at=now))
    erasure = Erasure(participant_id=participant_id)
    db.add(erasure)
    db.flush()
    enqueue_job(db, Task.ERASE, priority=Priority.FIRST, inputs={"erasure": str(erasure.id)})
    get_audit_scope(db).object_id = erasure.id
    return ErasureOut.model_validate(erasure)


def list_erasures(db: Session, pager: Pager) -> Page[ErasureOut]:
    """Return a page of erasures, in the order in which they were requested."""
    return pager.fetch_page(db, select(Erasure), [Erasure.requested_at, Erasure.id], ErasureOut.model_validate)


def get_erasure(db: Session, erasure_id: UUID) -> ErasureOut:
    """Return an erasure, or raise ApiError 404."""
    erasure = db.get(Erasure, erasure_id)
    if erasure is None:
        raise build_not_found_error("erasure")
    return ErasureOut.model_validate(erasure)
