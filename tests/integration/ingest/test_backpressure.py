import socket
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import anyio
import pytest
from minio import MinioAdmin
from sqlalchemy import text

from moodline.db.engine import open_transaction
from moodline.infra.storage import object_store
from moodline_ingest import body
from moodline_ingest.devices import MAX_CONCURRENT_REQUESTS
from tests.support.factories import EnrolledParticipant, assert_ok, parse_error


@contextmanager
def inject_database_error(condition):
    def execute_sql(statement):
        with open_transaction() as db:
            db.execute(text(statement))

    execute_sql(f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE {condition}; END'")
    execute_sql("CREATE TRIGGER fail BEFORE INSERT ON recordings EXECUTE FUNCTION fail()")
    try:
        yield
    finally:
        execute_sql("DROP FUNCTION fail CASCADE")


@pytest.mark.parametrize("condition", ["disk_full", "read_only_sql_transaction"])
def test_upload_returns_503_when_database_rejects_writes(participant, device, condition):
    ciphertext = device.encrypt_audio(b"a call")
    recording_id = uuid4()
    with inject_database_error(condition):
        assert parse_error(device.put_recording(ciphertext, recording_id)) == (503, "unavailable", True)
    assert device.http.get(f"/v1/recordings/{recording_id}").status_code == 404
    assert_ok(device.put_recording(ciphertext, recording_id))


def test_upload_returns_503_when_object_store_is_full(participant, device):
    admin = MinioAdmin(**object_store._build_connection_options())
    ciphertext = device.encrypt_audio(bytes(100_000))
    admin.bucket_quota_set("moodline", 1000)
    try:
        assert parse_error(device.put_recording(ciphertext)) == (503, "unavailable", True)
    finally:
        admin.bucket_quota_set("moodline", 0)
    assert participant.get_resource("recordings")["items"] == []
    assert_ok(device.put_recording(ciphertext))


@pytest.mark.local
def test_stalled_uploads_exceeding_thread_count_do_not_block_other_devices(home, participant, device):
    stalled_devices = [
        EnrolledParticipant(home, participant.coordinator, participant.clinician).create_device() for _ in range(12)
    ]
    assert len(stalled_devices) * MAX_CONCURRENT_REQUESTS > body.MAX_CONCURRENT_UPLOADS + 16
    with ExitStack() as connections:
        for stalled_device in stalled_devices * MAX_CONCURRENT_REQUESTS:
            metadata_headers = {
                f"Moodline-{name.replace('_', '-')}": value for name, value in stalled_device.build_headers(b"").items()
            }
            headers = metadata_headers | {
                "Host": "ingest",
                "Authorization": f"Bearer {stalled_device.token}",
                "Content-Length": 9999,
            }
            lines = [f"PUT /v1/recordings/{uuid4()} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", "age-"]
            connection = connections.enter_context(socket.create_connection(("127.0.0.1", home.ports["ingest"])))
            connection.sendall("\r\n".join(lines).encode())
        device.http.timeout = body.STALL_TIMEOUT_S / 2
        assert device.upload_audio(bytes(3 << 20))


class FakeRequest:
    """Request stub whose body stalls for 60 s after the first chunk if should_stall is true."""

    def __init__(self, should_stall):
        self.should_stall = should_stall
        self.headers = {}

    async def stream(self):
        yield bytes(body.CHUNK_BYTES)
        await anyio.sleep(60 if self.should_stall else 0)
        yield b"more"


def test_new_upload_preempts_stalled_upload_when_slots_are_full(monkeypatch):
    monkeypatch.setattr(body, "_upload_slots", anyio.Semaphore(1))
    monkeypatch.setattr(body, "PREEMPTION_TIMEOUT_S", 0.9)
    outcomes = []

    async def consume_upload(should_stall):
        async with body.stream_body(FakeRequest(should_stall)) as chunks:
            try:
                outcomes.append(len(await anyio.to_thread.run_sync(b"".join, chunks)))
            except body.UploadInterruptedError:
                outcomes.append("interrupted")

    async def run_competing_uploads():
        async with anyio.create_task_group() as group:
            group.start_soon(consume_upload, True)
            await anyio.sleep(0.1)
            group.start_soon(consume_upload, False)

    anyio.run(run_competing_uploads)
    assert outcomes == ["interrupted", body.CHUNK_BYTES + 4]
