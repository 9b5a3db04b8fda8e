"""Uploads one queued recording: a small one in one PUT, and a large one by tus, resuming at the server's offset."""

import hashlib
from base64 import b64encode
from datetime import datetime
from typing import Any

import httpx

from moodline.client.api import ApiClient, ApiClientError
from moodline.client.outbox import QUEUED, Outbox, OutboxEntry

PART_BYTES = 4 << 20
TUS_HEADERS = {"Tus-Resumable": "1.0.0"}


def format_device_time() -> str:
    """Return the current local time with its UTC offset."""
    return datetime.now().astimezone().isoformat()


def upload_recording(api: ApiClient, outbox: Outbox, entry: OutboxEntry) -> dict[str, Any]:
    """Upload the entry's ciphertext, and return its receipt."""
    fields = {name: getattr(entry, name) for name in ("started_at", "kind", "sha256", "recipient")}
    fields["sent_at"] = format_device_time()
    path = outbox.get_ciphertext_path(entry)
    recording_path = f"/v1/recordings/{entry.id}"
    size = path.stat().st_size
    if size <= PART_BYTES:
        headers = {f"Moodline-{name.replace('_', '-')}": value for name, value in fields.items()}
        return api.request_json("PUT", recording_path, content=path.read_bytes(), headers=headers)
    offset = _fetch_offset(api, entry)
    if offset is None:
        metadata = ",".join(
            f"{key} {_encode_base64(value.encode())}" for key, value in {"id": entry.id, **fields}.items()
        )
        response = api.request(
            "POST", "/v1/uploads", headers=TUS_HEADERS | {"Upload-Length": str(size), "Upload-Metadata": metadata}
        )
        location = httpx.URL(response.headers.get("Location", ""))
        if "/v1/uploads/" not in location.path:
            raise api.build_unexpected_reply_error()
        entry.upload_path = location.path[location.path.index("/v1/uploads/") :]
        offset = 0
        outbox.move_entry(entry, QUEUED)
    with path.open("rb") as file:
        file.seek(offset)
        while part := file.read(PART_BYTES):
            headers = {
                "Content-Type": "application/offset+octet-stream",
                "Upload-Offset": str(file.tell() - len(part)),
                "Upload-Checksum": f"sha256 {_encode_base64(hashlib.sha256(part).digest())}",
            }
            api.request("PATCH", str(entry.upload_path), content=part, headers=TUS_HEADERS | headers)
    return api.request_json("GET", recording_path)


def _fetch_offset(api: ApiClient, entry: OutboxEntry) -> int | None:
    """Return the offset of the entry's upload, or None if there is none to resume."""
    try:
        if entry.upload_path:
            offset = api.request("HEAD", entry.upload_path, headers=TUS_HEADERS).headers.get("Upload-Offset", "")
            if not offset.isdecimal():
                raise api.build_unexpected_reply_error()
            return int(offset)
    except ApiClientError as error:
        if error.code not in ("404", "410"):  # a reply to HEAD has only its status
            raise
    return None


def _encode_base64(content: bytes) -> str:
    return b64encode(content).decode()
