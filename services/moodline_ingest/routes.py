"""The routes for enrolment, single-request uploads, receipts and heartbeats."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from moodline.db.engine import open_transaction
from moodline.db.models import Device, Recording, get_utc_now
from moodline.domain import audit
from moodline.domain.audit import Action, Actor
from moodline.domain.consent import is_call_consented
from moodline.infra.web.errors import BINARY_BODY, ApiError, build_not_found_error, get_client_address
from moodline.infra.web.rate_limit import count_unauthenticated_request
from moodline.mood.history import CallKind
from moodline_ingest import devices, service
from moodline_ingest.body import UNBOUNDED, stream_body
from moodline_ingest.devices import AuthenticatedDevice, authenticate_device
from moodline_ingest.schemas import (
    Enrolment,
    EnrolmentRequest,
    Heartbeat,
    HeartbeatReply,
    Receipt,
    RecordingHeaders,
    compute_clock_error_s,
)

router = APIRouter(prefix="/v1")


@router.post("/enrol", status_code=201, name="enrol")
def enrol_device(enrolment: EnrolmentRequest, request: Request) -> Enrolment:
    """Exchange a single-use code for the device's token and the participant's age recipient."""
    client = get_client_address(request)
    try:
        with open_transaction() as db:
            return devices.enrol_device(db, enrolment, client)
    except ApiError as error:
        count_unauthenticated_request("ingest", client)
        audit.record_rejection(Actor(client=client), Action.DEVICE_ENROL, error.code)
        raise


@router.put(
    "/recordings/{id}",
    status_code=201,
    responses={200: {"model": Receipt, "description": "The recording was already stored; this is its receipt."}},
    openapi_extra=BINARY_BODY,
    max_body_size=UNBOUNDED,
)
async def put_recording(
    id: UUID,
    headers: Annotated[RecordingHeaders, Header()],
    device: Annotated[AuthenticatedDevice, authenticate_device(Action.RECORDING_UPLOAD)],
    request: Request,
    response: Response,
) -> Receipt:
    """Upload a complete age file."""
    metadata = headers.to_metadata(id)
    async with stream_body(request) as chunks:
        receipt, is_new = await run_in_threadpool(service.receive_recording, device, metadata, chunks)
    response.status_code = 201 if is_new else 200
    return receipt


@router.get("/recordings/{id}")
def get_receipt(id: UUID, device: Annotated[AuthenticatedDevice, authenticate_device(Action.RECEIPT_READ)]) -> Receipt:
    """Return the receipt of a recording that was uploaded by either method."""
    with open_transaction() as db:
        recording = db.get(Recording, id)
        if recording is None or recording.participant_id != device.participant_id:
            raise build_not_found_error("recording")
        audit.record_event(db, device.actor, Action.RECEIPT_READ, device.participant_id, id)
        return service.build_receipt(recording)


@router.post("/heartbeat", name="heartbeat")
def record_heartbeat(
    device_identity: Annotated[AuthenticatedDevice, authenticate_device(Action.DEVICE_HEARTBEAT)],
    body: Heartbeat | None = None,
) -> HeartbeatReply:
    """Report that the device is working, whether or not it has recordings to upload."""
    body = body or Heartbeat()
    with open_transaction() as db:
        device = db.get_one(Device, device_identity.id)
        device.last_heartbeat_at = get_utc_now()
        device.queued_recordings = body.queued_recordings
        device.clock_error_s = compute_clock_error_s(body.sent_at)
        kinds = [
            kind for kind in CallKind if is_call_consented(db, device_identity.participant_id, kind, get_utc_now())
        ]
        audit.record_event(db, device_identity.actor, Action.DEVICE_HEARTBEAT, device_identity.participant_id)
    return HeartbeatReply(server_time=get_utc_now(), recipient=device_identity.recipient, consented_kinds=kinds)
