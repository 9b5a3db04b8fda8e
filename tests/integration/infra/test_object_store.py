"""The store client against a mock of S3's failures, and against a versioned bucket."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from minio import Minio
from minio.versioningconfig import ENABLED, SUSPENDED, VersioningConfig

from moodline.db.engine import open_transaction
from moodline.db.models import Recording
from moodline.infra.storage import object_store
from tests.support.factories import assert_ok, wait_until, wait_until_idle

UPLOAD_STARTED = b"<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>"


class FaultyS3Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        self.server.put_count += 1
        self.send_mock_response(503 if self.server.put_count <= self.server.failure_count else 200)

    def do_POST(self):
        self.send_mock_response(200, UPLOAD_STARTED if "uploads" in self.path else self.server.completion)

    def do_DELETE(self):
        self.send_mock_response(204)

    def send_mock_response(self, status, body=b""):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(status)
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def faulty_s3(home, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultyS3Handler) as server:
        server.put_count = 0
        server.failure_count = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        client = Minio(
            **object_store._build_connection_options()
            | {"endpoint": f"127.0.0.1:{server.server_port}", "secure": False}
        )
        monkeypatch.setattr(object_store, "get_client", lambda: client)
        yield server
        server.shutdown()


@pytest.mark.parametrize("completion", [b"<Error><Code>InternalError</Code></Error>", b"   ", b""])
def test_a_failed_multipart_completion_with_status_200_is_an_error(faulty_s3, completion):
    faulty_s3.completion = completion
    with pytest.raises(object_store.StoreUnavailableError):
        object_store.put_object("recordings/large", io.BytesIO(bytes(object_store.PART_BYTES + 10)))


def test_status_503_is_retried(faulty_s3):
    faulty_s3.failure_count = 2
    object_store.put_object("recordings/small", io.BytesIO(b"content"))
    assert faulty_s3.put_count == 3


def test_erasure_deletes_every_version_on_a_versioned_bucket(participant, device):
    client = object_store.get_client()
    client.set_bucket_versioning("moodline", VersioningConfig(ENABLED))
    try:
        recording_id = device.upload_audio(b"a call")
        wait_until_idle()
        with open_transaction() as db:
            names = [db.get(Recording, recording_id).object_name, object_store.generate_name("features")]
        object_store.put_object(names[1], io.BytesIO(b"hidden by an earlier release"))
        client.remove_object("moodline", names[1])
        code = assert_ok(participant.coordinator.get(participant.path))["code"]
        erasure = assert_ok(participant.coordinator.post(f"{participant.path}/erasure", json={"code": code}))
        wait_until(lambda: assert_ok(participant.coordinator.get(f"/v1/erasures/{erasure['id']}"))["finished_at"])
        assert not [
            version for name in names for version in client.list_objects("moodline", name, include_version=True)
        ]
    finally:
        client.set_bucket_versioning("moodline", VersioningConfig(SUSPENDED))
