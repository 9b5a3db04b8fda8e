"""Accepts a recording. A receipt is given only once the object and its row are both durable."""

import hashlib
import logging
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import Executable, Row

from moodline.db.engine import get_engine, open_autocommit_connection, open_transaction
from moodline.db.models import Recording, RecordingState, Task, get_utc_now
from moodline.domain import audit, audit_chain
from moodline.domain.audit import Action
from moodline.domain.consent import build_consent_parameters
from moodline.infra.jobs.broker import notify_queue
from moodline.infra.observability import metrics
from moodline.infra.storage import object_store
from moodline.infra.storage.streams import open_chunk_reader
from moodline.infra.web.errors import ApiError
from moodline.mood.history import is_plausible_start
from moodline_ingest import statements
from moodline_ingest.devices import AuthenticatedDevice
from moodline_ingest.schemas import Receipt, UploadMetadata

AGE_MAGIC = b"age-encryption.org/v1\n"
AGE_HEADER = re.compile(rb"age-encryption\.org/v1\n(?:[ -~]*\n)*?--- [A-Za-z0-9+/]{43}\n")
HEADER_SEARCH_BYTES = 8192
MAX_CLOCK_ERROR_S = 86_400
log = logging.getLogger(__name__)
type LookupRow = Row[*tuple[Any, ...]]


def build_receipt(recording: Recording | LookupRow) -> Receipt:
    """Return the receipt of a stored recording."""
    return Receipt.model_validate(recording, from_attributes=True)


def build_query_parameters(
    device: AuthenticatedDevice, metadata: UploadMetadata, object_name: str | None = None
) -> dict[str, Any]:
    """Return the parameters of the statements LOOKUP and LOOKUP_AND_RESERVE."""
    parameters = build_consent_parameters(
        device.participant_id, metadata.kind, metadata.started_at, metadata.clock_error_s
    )
    return parameters | {"the_id": metadata.id, "the_object_name": object_name}


def check_upload(device: AuthenticatedDevice, metadata: UploadMetadata, row: LookupRow) -> Receipt | None:
    """Return the receipt if the recording is already stored. Raise ApiError if its metadata is not acceptable."""
    if row.id:
        if (row.participant_id, row.sha256) != (device.participant_id, metadata.sha256):
            raise ApiError(409, "conflict", "Another recording is stored under this UUID.")
        return build_receipt(row)
    if metadata.recipient != device.recipient:
        raise ApiError(422, "wrong_recipient", "The recipient is not the one that this device was given at enrolment.")
    if not row.is_consented:
        raise ApiError(
            403,
            "no_consent",
            f"The participant has not consented to {metadata.kind} calls, or had not when this one began.",
        )
    return None


def receive_recording(
    device: AuthenticatedDevice, metadata: UploadMetadata, chunks: Iterable[bytes]
) -> tuple[Receipt, bool]:
    """Store a recording. Return its receipt, and whether this call created it."""
    name = object_store.generate_name("recordings")
    parameters = build_query_parameters(device, metadata, name)
    body = _VerifiedBody(chunks, metadata.sha256)
    try:
        existing_receipt = check_upload(device, metadata, _execute_lookup(statements.LOOKUP_AND_RESERVE, parameters))
        if existing_receipt:
            body.discard_chunks()
        else:
            object_store.put_object(name, open_chunk_reader(body))
            receipt = _commit_recording(device, metadata, parameters, body.size)
            if receipt:
                return receipt, True
            # The commit failed if consent was withdrawn, a concurrent request won, or the reservation expired.
            existing_receipt = check_upload(device, metadata, _execute_lookup(statements.LOOKUP, parameters))
            if not existing_receipt:
                raise object_store.StoreUnavailableError("The object was discarded before it could be kept.")
    except ApiError:
        with open_transaction() as db:
            object_store.discard_object(db, name)
        raise
    with open_transaction() as db:
        object_store.discard_object(db, name)
        audit.record_event(db, device.actor, Action.RECEIPT_READ, device.participant_id, existing_receipt.id)
    return existing_receipt, False


def _execute_lookup(statement: Executable, parameters: dict[str, Any]) -> LookupRow:
    with open_autocommit_connection() as connection:
        return connection.execute(statement, parameters).one()


def _commit_recording(
    device: AuthenticatedDevice, metadata: UploadMetadata, parameters: dict[str, Any], size: int
) -> Receipt | None:
    row = vars(metadata) | {
        "device_id": device.id,
        "utc_offset_s": int((metadata.started_at.utcoffset() or timedelta()).total_seconds()),
        "time_suspect": not is_plausible_start(metadata.started_at)
        or abs(metadata.clock_error_s or 0) > MAX_CLOCK_ERROR_S,
        "received_at": get_utc_now(),
        "excluded": False,
        "size": size,
        "state": RecordingState.RECEIVED,
    }
    with get_engine().connect() as connection:
        row_parameters = {f"the_{name}": value for name, value in row.items()}
        if not all(connection.execute(statements.ACCEPT, parameters | row_parameters).one()):
            return None
        audit_chain.append_events(
            connection, [audit.build_event(device.actor, Action.RECORDING_UPLOAD, device.participant_id, metadata.id)]
        )
        connection.commit()
    notify_queue(Task.PREPARE.queue)
    log.info("recording.received", extra={"recording": metadata.id, "bytes": size})
    metrics.RECEIPTS.inc()
    return Receipt.model_validate(row)


def require_age_header(chunks: Iterable[bytes], *, is_complete: bool) -> Iterator[bytes]:
    """Yield chunks once their start is an age header, so that audio sent unencrypted is never stored.

    Unless is_complete, the chunks may end within the header. Raise ApiError 422 if the start is not age.
    """
    remaining_chunks = iter(chunks)
    head = b""
    while len(head) < HEADER_SEARCH_BYTES and (chunk := next(remaining_chunks, None)) is not None:
        head += chunk
    if head.startswith(b"-----BEGIN AGE"):
        raise ApiError(422, "not_age", "The file is armored age. Send the binary form: leave out age's -a.")
    header = AGE_HEADER.match(head[:HEADER_SEARCH_BYTES])
    if not (header and b"\n-> X25519 " in header[0] if is_complete else AGE_MAGIC.startswith(head[: len(AGE_MAGIC)])):
        raise ApiError(422, "not_age", "The body is not an age v1 file encrypted to an X25519 recipient.")
    yield head
    yield from remaining_chunks


class _VerifiedBody:
    """Iterates over chunks, and raises at the end if their SHA-256 differs, so that the store keeps nothing."""

    def __init__(self, chunks: Iterable[bytes], sha256: str) -> None:
        self.chunks = chunks
        self.sha256 = sha256
        self.size = 0

    def __iter__(self) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in require_age_header(self.chunks, is_complete=True):
            digest.update(chunk)
            self.size += len(chunk)
            yield chunk
        if digest.hexdigest() != self.sha256:
            message = f"The body's SHA-256 is {digest.hexdigest()}, not the one declared. Check the file and resend it."
            raise ApiError(422, "wrong_digest", message, retry=True)

    def discard_chunks(self) -> None:
        for _ in self:
            pass
