"""Issues enrolment codes, and lists and revokes devices."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Device, EnrolmentCode, Task, get_utc_now
from moodline.domain.revocation_log import record_spent_secrets
from moodline.infra.crypto.tokens import generate_code, hash_code
from moodline.infra.jobs.scheduling import enqueue_job
from moodline.infra.web.errors import ApiError
from moodline.settings import get_settings
from moodline_records.auth.principal import Principal, get_visible_participant, get_visible_row
from moodline_records.devices.schemas import DeviceOut, EnrolmentCodeCreate, EnrolmentCodeOut
from moodline_records.web.pagination import Page, Pager


def create_enrolment_code(
    db: Session, principal: Principal, participant_id: UUID, body: EnrolmentCodeCreate
) -> EnrolmentCodeOut:
    """Return a new enrolment code, and revoke the participant's earlier ones."""
    get_visible_participant(db, principal, participant_id)
    if body.device_id and get_visible_row(db, principal, participant_id, Device, body.device_id).revoked_at is None:
        raise ApiError(409, "conflict", "That device is enrolled. Revoke it first.")
    acquire_advisory_lock(db, "enrolment codes", participant_id)
    delete_codes = delete(EnrolmentCode).filter_by(participant_id=participant_id).returning(EnrolmentCode.digest)
    record_spent_secrets(db, db.scalars(delete_codes).all())
    code = generate_code()
    expires_at = get_utc_now() + timedelta(minutes=body.valid_for_minutes)
    db.add(
        EnrolmentCode(
            digest=hash_code(code), participant_id=participant_id, expires_at=expires_at, device_id=body.device_id
        )
    )
    return EnrolmentCodeOut(code=code, ingest_url=get_settings().device_url, expires_at=expires_at)


def list_devices(db: Session, principal: Principal, participant_id: UUID, pager: Pager) -> Page[DeviceOut]:
    """Return a page of the participant's devices, in enrolment order."""
    get_visible_participant(db, principal, participant_id)
    query = select(Device).filter_by(participant_id=participant_id)
    return pager.fetch_page(db, query, [Device.enrolled_at, Device.id], DeviceOut.model_validate)


def revoke_device(db: Session, principal: Principal, participant_id: UUID, device_id: UUID) -> None:
    """Revoke the device's token, unless it is already revoked."""
    device = get_visible_row(db, principal, participant_id, Device, device_id)
    if device.revoked_at is None:
        device.revoked_at = get_utc_now()
        record_spent_secrets(db, [device.token_digest])
        enqueue_job(db, Task.SCORE_MOOD, participant_id=participant_id)  # clears its `bad_uploads` alert
