import io
import socket
from base64 import b64encode
from uuid import uuid4

import httpx
import pytest
from sqlalchemy import update
from tusclient.client import TusClient

from moodline.db.engine import open_transaction
from moodline.db.models import Upload, get_utc_now
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, parse_error, run_replica, wait_until

TUS_HEADERS = {"Tus-Resumable": "1.0.0"}
PATCH_HEADERS = TUS_HEADERS | {"Content-Type": "application/offset+octet-stream"}


def create_upload(device, ciphertext, length=None, **changes):
    metadata = {"id": str(uuid4()), **device.build_headers(ciphertext, **changes)}
    encoded = ",".join(f"{key} {b64encode(value.encode()).decode()}" for key, value in metadata.items())
    headers = TUS_HEADERS | {"Upload-Length": str(length or len(ciphertext)), "Upload-Metadata": encoded}
    return device.http.post("/v1/uploads", headers=headers)


def patch_upload(device, path, offset, content, **headers):
    return device.http.patch(path, content=content, headers=PATCH_HEADERS | {"Upload-Offset": str(offset)} | headers)


def get_offset(device, path):
    return int(device.http.head(path, headers=TUS_HEADERS).headers["Upload-Offset"])


@pytest.fixture
def second_ingest(home):
    with run_replica(home, "ingest") as address:
        yield address


@pytest.mark.local
def test_official_tus_client_resumes_upload_on_another_replica(home, participant, device, second_ingest):
    recording_id = str(uuid4())
    ciphertext = device.encrypt_audio(generate_wav())
    options = {
        "chunk_size": 50_000,
        "upload_checksum": True,
        "metadata": {"id": recording_id, **device.build_headers(ciphertext)},
    }
    tus = TusClient(f"{home.get_url('ingest')}/v1/uploads", {"Authorization": f"Bearer {device.token}"})
    first = tus.uploader(file_stream=io.BytesIO(ciphertext), **options)
    first.upload(stop_at=100_000)
    assert device.http.get(f"/v1/recordings/{recording_id}").status_code == 404

    second = tus.uploader(file_stream=io.BytesIO(ciphertext), url=second_ingest + httpx.URL(first.url).path, **options)
    assert second.offset == 100_000
    second.upload()
    receipt = assert_ok(device.http.get(f"/v1/recordings/{recording_id}"))
    assert receipt["size"] == len(ciphertext)
    assert participant.wait_until_finished(recording_id)["state"] == "scored"

    tus.uploader(file_stream=io.BytesIO(ciphertext), **options).upload()
    assert assert_ok(device.put_recording(ciphertext, recording_id)) == receipt


def test_options_lists_tus_capabilities_and_version_header_is_required(device):
    headers = device.http.options("/v1/uploads").headers
    assert set(headers["Tus-Extension"].split(",")) == {"creation", "checksum", "expiration", "termination"}
    assert (headers["Tus-Version"], headers["Tus-Max-Size"]) == ("1.0.0", str(1 << 30))
    unversioned = device.http.post("/v1/uploads")
    assert (unversioned.status_code, unversioned.headers["Tus-Resumable"]) == (412, "1.0.0")


def test_invalid_patch_does_not_advance_offset(device):
    ciphertext = device.encrypt_audio(bytes(1000))
    path = create_upload(device, ciphertext).headers["Location"]
    wrong_checksum_header = {"Upload-Checksum": "sha1 " + b64encode(bytes(20)).decode()}
    assert parse_error(patch_upload(device, path, 0, ciphertext[:500], **wrong_checksum_header)) == (
        460,
        "wrong_checksum",
        True,
    )
    assert parse_error(patch_upload(device, path, 0, ciphertext[:500], **{"Upload-Checksum": "crc AA=="}))[0] == 400
    assert parse_error(patch_upload(device, path, 0, ciphertext[:500], **{"Content-Type": "audio/wav"}))[0] == 415
    assert parse_error(patch_upload(device, path, 7, ciphertext[7:])) == (409, "wrong_offset", True)
    assert parse_error(patch_upload(device, path, 0, ciphertext + b"more"))[0] == 413
    assert parse_error(patch_upload(device, path, 0, b"RIFF plain audio")) == (422, "not_age", False)
    assert get_offset(device, path) == 0


@pytest.mark.local
def test_bytes_received_before_disconnect_are_persisted(home, device):
    ciphertext = device.encrypt_audio(bytes(50_000))
    path = create_upload(device, ciphertext).headers["Location"]
    headers = PATCH_HEADERS | {
        "Upload-Offset": 0,
        "Content-Length": len(ciphertext),
        "Authorization": f"Bearer {device.token}",
    }
    request_head = f"PATCH {path} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
    with socket.create_connection(("127.0.0.1", home.ports["ingest"])) as connection:
        connection.sendall(
            (request_head + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n").encode()
        )
        connection.recv(100)
        connection.sendall(ciphertext[:20_000])
        connection.settimeout(0.5)
        with pytest.raises(TimeoutError):
            connection.recv(1)
    wait_until(lambda: get_offset(device, path) == 20_000, timeout_s=20)
    assert patch_upload(device, path, 20_000, ciphertext[20_000:]).headers["Upload-Offset"] == str(len(ciphertext))


def test_wrong_digest_deletes_upload_without_storing_recording(participant, device):
    ciphertext = device.encrypt_audio(b"a call")
    path = create_upload(device, ciphertext, sha256="0" * 64).headers["Location"]
    assert parse_error(patch_upload(device, path, 0, ciphertext)) == (422, "wrong_digest", True)
    assert device.http.head(path, headers=TUS_HEADERS).status_code == 404
    assert participant.get_resource("recordings")["items"] == []


def test_upload_creation_rejects_invalid_metadata_and_excess_uploads(device):
    ciphertext = device.encrypt_audio(b"a call")
    assert parse_error(create_upload(device, ciphertext, length=(1 << 30) + 1)) == (413, "too_large", False)
    assert parse_error(create_upload(device, ciphertext, recipient="age1other")) == (422, "wrong_recipient", False)
    assert parse_error(create_upload(device, ciphertext, kind="other")) == (422, "invalid", False)
    statuses = [create_upload(device, ciphertext).status_code for _ in range(21)]
    assert statuses == [201] * 20 + [429]


def test_uploads_can_be_terminated_only_by_their_device_and_expire(participant, device):
    ciphertext = device.encrypt_audio(b"a call")
    terminated, expired = (create_upload(device, ciphertext) for _ in range(2))
    assert expired.headers["Upload-Expires"].endswith("GMT")
    assert (
        participant.create_device().http.delete(terminated.headers["Location"], headers=TUS_HEADERS).status_code == 404
    )
    assert device.http.delete(terminated.headers["Location"], headers=TUS_HEADERS).status_code == 204
    assert device.http.head(terminated.headers["Location"], headers=TUS_HEADERS).status_code == 404
    with open_transaction() as db:
        db.execute(update(Upload).filter_by(device_id=device.id).values(expires_at=get_utc_now()))
    assert parse_error(patch_upload(device, expired.headers["Location"], 0, ciphertext)) == (410, "expired", False)
