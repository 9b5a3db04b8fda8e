"""Resumable uploads. Their state is in Postgres and the object store, so any ingest process can resume one."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from uuid import UUID

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from moodline.db.engine import open_transaction
from moodline.db.models import Upload, get_utc_now
from moodline.domain import audit
from moodline.domain.audit import Action
from moodline.infra.storage import object_store
from moodline.infra.storage.streams import open_chunk_reader
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline_ingest import service, statements
from moodline_ingest.body import MAX_BYTES, UploadInterruptedError, check_body_size
from moodline_ingest.devices import AuthenticatedDevice
from moodline_ingest.schemas import UploadMetadata

UPLOAD_LIFETIME = timedelta(days=2)  # shorter than object_store.RESERVATION_LIFETIME, which discards the parts
MAX_OPEN_UPLOADS = 20
MAX_PARTS = 10_000


@dataclass(frozen=True)
class Checksum:
    """The decoded Upload-Checksum header of a part."""

    algorithm: str
    digest: bytes


def create_upload(
    db: Session, device: AuthenticatedDevice, metadata: UploadMetadata, length: int, tus_metadata: str
) -> Upload:
    """Start an upload of length bytes. Raise ApiError if its metadata or length is not acceptable."""
    check_body_size(length, MAX_BYTES)
    if length <= len(service.AGE_MAGIC):
        raise ApiError(422, "not_age", f"An age file cannot be {length} bytes long.")
    lookup_row = db.connection().execute(statements.LOOKUP, service.build_query_parameters(device, metadata)).one()
    service.check_upload(device, metadata, lookup_row)
    db.execute(delete(Upload).where(Upload.expires_at < get_utc_now()))
    count_unfinished = select(func.count()).where(Upload.device_id == device.id, Upload.offset < Upload.length)
    if db.execute(count_unfinished).scalar_one() >= MAX_OPEN_UPLOADS:
        raise ApiError(
            429, "busy", f"This device has {MAX_OPEN_UPLOADS} unfinished uploads. Finish or terminate one.", retry=True
        )
    upload = Upload(
        device_id=device.id,
        declaration=metadata.model_dump(mode="json"),
        tus_metadata=tus_metadata,
        length=length,
        offset=0,
        parts=[],
        expires_at=get_utc_now() + UPLOAD_LIFETIME,
    )
    db.add(upload)
    db.flush()
    audit.record_event(db, device.actor, Action.UPLOAD_START, device.participant_id, metadata.id)
    return upload


def get_upload(db: Session, device: AuthenticatedDevice, id: UUID) -> Upload:
    """Lock and return the device's upload. Raise ApiError if it is unknown or has expired."""
    upload = db.get(Upload, id, with_for_update=True)
    if upload is None or upload.device_id != device.id:
        raise build_not_found_error("upload")
    if upload.expires_at < get_utc_now():
        raise ApiError(410, "expired", "The upload has expired. Start a new one.")
    return upload


def get_upload_at_offset(db: Session, device: AuthenticatedDevice, id: UUID, offset: int) -> Upload:
    """Lock and return the device's upload. Raise ApiError 409 unless it has received offset bytes."""
    upload = get_upload(db, device, id)
    if upload.offset != offset:
        raise ApiError(409, "wrong_offset", f"The upload's offset is {upload.offset}, not {offset}.", retry=True)
    return upload


def terminate_upload(db: Session, upload: Upload) -> None:
    """Delete upload and its parts."""
    _discard_parts(db, upload)
    db.delete(upload)


def append_part(
    device: AuthenticatedDevice, upload: Upload, chunks: Iterable[bytes], checksum: Checksum | None
) -> Upload:
    """Store the next part. The offset reaches the length only when the recording has its receipt."""
    if len(upload.parts) >= MAX_PARTS:
        raise ApiError(413, "too_many_parts", f"An upload may have {MAX_PARTS} parts. Start again with larger ones.")
    name = object_store.reserve_name("uploads")
    part = _Part(chunks if upload.offset else service.require_age_header(chunks, is_complete=False), checksum)
    object_store.put_object(name, open_chunk_reader(part))
    is_last_part = part.size and upload.offset + part.size == upload.length
    if is_last_part:
        _assemble_parts(device, upload, name)
    with open_transaction() as db:
        upload = get_upload_at_offset(db, device, upload.id, upload.offset)
        upload.offset += part.size
        upload.parts = [*upload.parts, name]
        if is_last_part:
            _discard_parts(db, upload)
    if part.is_interrupted:
        raise UploadInterruptedError
    return upload


def _assemble_parts(device: AuthenticatedDevice, upload: Upload, last_part: str) -> None:
    chunks = chain.from_iterable(map(object_store.read_object, [*upload.parts, last_part]))
    try:
        service.receive_recording(device, UploadMetadata.model_validate(upload.declaration), chunks)
    except ApiError:
        with open_transaction() as db:  # No further part can make the upload valid.
            terminate_upload(db, get_upload(db, device, upload.id))
            object_store.discard_object(db, last_part)
        raise
    except object_store.MissingObjectError as error:
        raise ApiError(409, "wrong_offset", "Another request has finished this upload.", retry=True) from error


def _discard_parts(db: Session, upload: Upload) -> None:
    for name in upload.parts:
        object_store.discard_object(db, name)
    upload.parts = []


class _Part:
    """Iterates over the chunks that arrived before an interruption, unless a checksum covers the whole part."""

    def __init__(self, chunks: Iterable[bytes], checksum: Checksum | None) -> None:
        self.chunks = chunks
        self.checksum = checksum
        self.size = 0
        self.is_interrupted = False

    def __iter__(self) -> Iterator[bytes]:
        digest = hashlib.new(self.checksum.algorithm) if self.checksum else None
        try:
            for chunk in self.chunks:
                self.size += len(chunk)
                if digest:
                    digest.update(chunk)
                yield chunk
        except UploadInterruptedError:
            if self.checksum:
                raise
            self.is_interrupted = True
        if digest and self.checksum and digest.digest() != self.checksum.digest:
            raise ApiError(460, "wrong_checksum", "The part does not match Upload-Checksum.", retry=True)
