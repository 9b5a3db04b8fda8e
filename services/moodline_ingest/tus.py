"""The tus 1.0 protocol, with creation, checksum, expiration and termination: https://tus.io."""

from base64 import b64decode
from email.utils import format_datetime
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError

from moodline.db.engine import open_transaction
from moodline.db.models import Upload
from moodline.domain import audit
from moodline.domain.audit import Action
from moodline.infra.web.errors import ApiError, build_validation_error
from moodline_ingest import uploads
from moodline_ingest.body import MAX_BYTES, UNBOUNDED, stream_body
from moodline_ingest.devices import AuthenticatedDevice, authenticate_device
from moodline_ingest.schemas import TusMetadata, UploadMetadata

PREFIX = "/v1/uploads"
VERSION = "1.0.0"
HEADERS = {"Tus-Resumable": VERSION, "Tus-Version": VERSION}
ALGORITHMS = ("sha1", "sha256")
PART_TYPE = "application/offset+octet-stream"
Uploader = Annotated[AuthenticatedDevice, authenticate_device(Action.RECORDING_UPLOAD)]
ByteCount = Annotated[int, Header(ge=0)]
router = APIRouter(prefix=PREFIX, tags=["tus"], default_response_class=Response)


async def _require_tus_version(
    device: Uploader, tus_resumable: Annotated[str | None, Header()] = None
) -> AuthenticatedDevice:
    if tus_resumable != VERSION:
        raise ApiError(412, "tus_version", f"Send the header Tus-Resumable: {VERSION}.")
    return device


TusDevice = Annotated[AuthenticatedDevice, Depends(_require_tus_version)]


@router.options("", status_code=204, name="capabilities")
def get_capabilities() -> Response:
    """Return the supported extensions and limits."""
    headers = {
        "Tus-Extension": "creation,checksum,expiration,termination",
        "Tus-Checksum-Algorithm": ",".join(ALGORITHMS),
        "Tus-Max-Size": str(MAX_BYTES),
    }
    return Response(status_code=204, headers=headers)


@router.post("/", status_code=201, include_in_schema=False)
@router.post("", status_code=201, name="create")
def create_upload(
    device: TusDevice, upload_length: ByteCount, upload_metadata: Annotated[str, Header(max_length=4096)]
) -> Response:
    """Start an upload. The metadata's keys are id, started_at, kind, sha256, recipient and, if known, sent_at."""
    with open_transaction() as db:
        upload = uploads.create_upload(
            db, device, _parse_upload_metadata(upload_metadata), upload_length, upload_metadata
        )
    return _build_progress_response(201, upload, {"Location": f"{PREFIX}/{upload.id}"})


@router.head("/{id}", name="offset")
def get_upload_offset(id: UUID, device: TusDevice) -> Response:
    """Return the number of bytes received."""
    with open_transaction() as db:
        upload = uploads.get_upload(db, device, id)
    return _build_progress_response(
        200, upload, {"Upload-Length": str(upload.length), "Upload-Metadata": upload.tus_metadata}
    )


@router.patch("/{id}", status_code=204, max_body_size=UNBOUNDED, name="append")
async def append_part(
    id: UUID,
    device: TusDevice,
    request: Request,
    upload_offset: ByteCount,
    upload_checksum: Annotated[str | None, Header()] = None,
) -> Response:
    """Send the next part. After the last, the receipt is at /v1/recordings/{id}."""
    if request.headers.get("content-type") != PART_TYPE:
        raise ApiError(415, "content_type", f"Send parts as {PART_TYPE}.")
    checksum = _parse_checksum(upload_checksum)
    upload = await run_in_threadpool(_load_upload_at_offset, device, id, upload_offset)
    async with stream_body(request, upload.length - upload.offset) as chunks:
        return _build_progress_response(
            204, await run_in_threadpool(uploads.append_part, device, upload, chunks, checksum), {}
        )


def _load_upload_at_offset(device: AuthenticatedDevice, id: UUID, offset: int) -> Upload:
    with open_transaction() as db:
        return uploads.get_upload_at_offset(db, device, id, offset)


@router.delete("/{id}", status_code=204, name="terminate")
def terminate_upload(id: UUID, device: TusDevice) -> None:
    """Abandon an upload. A recording that already has its receipt is kept."""
    with open_transaction() as db:
        upload = uploads.get_upload(db, device, id)
        audit.record_event(db, device.actor, Action.UPLOAD_END, device.participant_id, upload.declaration["id"])
        uploads.terminate_upload(db, upload)


def _build_progress_response(status: int, upload: Upload, headers: dict[str, str]) -> Response:
    progress_headers = {
        "Upload-Offset": str(upload.offset),
        "Upload-Expires": format_datetime(upload.expires_at, usegmt=True),
    }
    return Response(status_code=status, headers=progress_headers | headers)


def _parse_upload_metadata(metadata: str) -> UploadMetadata:
    try:
        pairs = (pair.strip().partition(" ") for pair in metadata.split(","))
        values = {key: b64decode(value, validate=True).decode(errors="replace") for key, _, value in pairs}
        return TusMetadata.model_validate(values).to_metadata()
    except ValidationError as error:
        raise build_validation_error(error.errors()) from None
    except ValueError:
        raise ApiError(400, "bad_metadata", "The values of Upload-Metadata must be in Base64.") from None


def _parse_checksum(header: str | None) -> uploads.Checksum | None:
    if header is None:
        return None
    algorithm, _, digest = header.partition(" ")
    try:
        if algorithm in ALGORITHMS:
            return uploads.Checksum(algorithm, b64decode(digest, validate=True))
    except ValueError:
        pass
    raise ApiError(400, "bad_checksum", f"Upload-Checksum must be {' or '.join(ALGORITHMS)}, then a Base64 digest.")
