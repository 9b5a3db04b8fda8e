"""Enrols devices, and authenticates them by their tokens."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from uuid import UUID

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from moodline.db.engine import open_autocommit_connection
from moodline.db.models import Device, EnrolmentCode, ParticipantKey, Task, get_utc_now
from moodline.domain import audit
from moodline.domain.audit import Action, Actor
from moodline.domain.revocation_log import record_spent_secrets
from moodline.infra.crypto.tokens import generate_token, hash_code, hash_token
from moodline.infra.jobs.scheduling import enqueue_job
from moodline.infra.web.errors import ApiError, Bearer, get_client_address
from moodline.infra.web.rate_limit import count_unauthenticated_request
from moodline_ingest.schemas import Enrolment, EnrolmentRequest
from moodline_ingest.statements import SELECT_DEVICE

MAX_CONCURRENT_REQUESTS = 8
_active_request_counts: Counter[UUID] = Counter()


@dataclass(frozen=True)
class AuthenticatedDevice:
    """The device that made a request."""

    id: UUID
    participant_id: UUID
    recipient: str
    actor: Actor


def enrol_device(db: Session, request: EnrolmentRequest, client: str | None) -> Enrolment:
    """Consume an enrolment code, and return the device's credentials. Raise ApiError if the code is not valid."""
    if request.captures == "mixed":
        raise ApiError(422, "mixed_capture", "A recorder that mixes both sides of a call cannot be enrolled.")
    consume_code = delete(EnrolmentCode).where(EnrolmentCode.digest == hash_code(request.code))
    code = db.scalar(consume_code.where(EnrolmentCode.expires_at > get_utc_now()).returning(EnrolmentCode))
    if code is None:
        raise ApiError(403, "bad_code", "The enrolment code is unknown, used or expired. Ask the clinic for a new one.")
    participant_id = code.participant_id
    record_spent_secrets(db, [code.digest])
    recipient = db.scalar(select(ParticipantKey.recipient).where(ParticipantKey.participant_id == participant_id))
    if recipient is None:
        raise ApiError(503, "key_not_ready", "The participant's key is still being generated. Try again.", retry=True)
    token = generate_token("mld")
    device = Device(participant_id=participant_id)
    if code.device_id:
        device = db.get_one(Device, code.device_id)
        device.revoked_at = None
        device.reenrolled_at = get_utc_now()
    device.token_digest = hash_token(token)
    device.model = request.model
    device.channel = request.channel
    db.add(device)
    db.flush()
    audit.record_event(db, Actor(device_id=device.id, client=client), Action.DEVICE_ENROL, participant_id)
    # Scoring clears the alert of a device that this one replaces.
    enqueue_job(db, Task.SCORE_MOOD, participant_id=participant_id)
    return Enrolment(device_id=device.id, token=token, recipient=recipient)


def _find_device(token: str, client: str | None) -> AuthenticatedDevice | None:
    with open_autocommit_connection() as connection:
        row = connection.execute(SELECT_DEVICE, {"digest": hash_token(token)}).first()
    if row is None:
        return None
    return AuthenticatedDevice(row.id, row.participant_id, row.recipient, Actor(device_id=row.id, client=client))


def authenticate_device(action: Action) -> object:
    """Return a dependency that authenticates the device, limits its concurrent requests and audits rejections."""

    async def provide_device(request: Request, bearer: Bearer) -> AsyncIterator[AuthenticatedDevice]:
        client = get_client_address(request)
        device = await run_in_threadpool(_find_device, bearer.credentials, client) if bearer else None
        if device is None:
            await run_in_threadpool(count_unauthenticated_request, "ingest", client)
            await run_in_threadpool(audit.record_rejection, Actor(client=client), action, "unauthenticated")
            raise ApiError(401, "unauthenticated", "The device token is missing, unknown or revoked.")
        if _active_request_counts[device.id] >= MAX_CONCURRENT_REQUESTS:
            raise ApiError(429, "busy", f"A device may have {MAX_CONCURRENT_REQUESTS} concurrent requests.", retry=True)
        _active_request_counts[device.id] += 1
        try:
            yield device
        except ApiError as error:
            await run_in_threadpool(audit.record_rejection, device.actor, action, error.code, device.participant_id)
            raise
        finally:
            _active_request_counts[device.id] -= 1
            if not _active_request_counts[device.id]:
                del _active_request_counts[device.id]

    return Depends(provide_device, scope="function")
