import subprocess
import threading
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import pytest

from moodline import analyze
from moodline.client import transfer
from moodline.client.api import ApiClient, ApiClientError
from moodline.client.device import DeviceClient
from moodline.db.engine import open_transaction
from moodline.db.models import KeptFeatures, Recording
from moodline.errors import MoodlineError
from moodline.infra.storage import object_store
from moodline_cli.local_stack import launcher
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, wait_until


@pytest.fixture
def device_client(home, participant, tmp_path):
    return DeviceClient.enrol_device(
        tmp_path / "phone", home.get_url("ingest"), participant.issue_enrolment_code(), "Test One"
    )


@pytest.fixture
def audio_path(tmp_path):
    (tmp_path / "call.wav").write_bytes(generate_wav(2))
    return tmp_path / "call.wav"


def test_rejected_recording_is_retained_and_sent_once_after_consent(home, participant, moodline, audio_path, tmp_path):
    moodline("phone", "enrol", home.get_url("ingest"), participant.issue_enrolment_code())
    assert_ok(participant.coordinator.delete(f"{participant.path}/consents/personal_calls"))
    assert "not consented" in moodline("phone", "send", audio_path, "--delete", status=1).stdout
    assert audio_path.exists()
    assert "0 sent, 0 queued, 1 refused" in moodline("phone", "status").stdout
    assert_ok(participant.coordinator.put(f"{participant.path}/consents/personal_calls"))
    moodline("phone", "send", "--refused")
    assert not audio_path.exists()
    assert not list((tmp_path / "phone").rglob("*.age"))
    assert len(participant.get_resource("recordings")["items"]) == 1


def test_duplicate_file_is_stored_once_and_not_deleted_by_default(participant, device_client, audio_path):
    for _ in range(3):
        device_client.queue_recording(audio_path, "personal")
        assert [state for _, state in device_client.send_queued()] == ["sent"]
    assert audio_path.exists()
    assert len(participant.get_resource("recordings")["items"]) == 1


def test_recording_lost_in_restore_is_reuploaded_before_file_deletion(participant, device_client, audio_path):
    recording_id = device_client.queue_recording(audio_path, "personal").id
    list(device_client.send_queued())
    participant.wait_until_finished(recording_id)
    with open_transaction() as db:
        for row in (db.get(Recording, recording_id), db.get(KeptFeatures, (recording_id, "log-mel-1"))):
            object_store.discard_object(db, row.object_name)
        db.query(Recording).filter_by(id=recording_id).delete()
    device_client.queue_recording(audio_path, "personal", delete=True)
    assert audio_path.exists()
    assert [state for _, state in device_client.send_queued()] == ["sent"]
    assert participant.wait_until_finished(recording_id)["state"] == "scored" and not audio_path.exists()


def test_large_upload_resumes_after_network_error(participant, device_client, audio_path, monkeypatch):
    monkeypatch.setattr(transfer, "PART_BYTES", 30_000)
    offsets = []
    request = device_client.api.request

    def fail_third_patch(method, path, **options):
        if method == "PATCH":
            offsets.append(int(options["headers"]["Upload-Offset"]))
            if len(offsets) == 3:
                raise ApiClientError("No signal.", "unreachable", retry=True)
        return request(method, path, **options)

    monkeypatch.setattr(device_client.api, "request", fail_third_patch)
    entry = device_client.queue_recording(audio_path, "personal")
    assert [state for _ in range(2) for _, state in device_client.send_queued()] == ["queued", "sent"]
    assert offsets[:5] == [0, 30_000, 60_000, 60_000, 90_000]
    assert participant.wait_until_finished(entry.id)["state"] == "scored"


def test_file_is_not_deleted_when_receipt_digest_differs(device_client, audio_path, monkeypatch):
    original_request_json = device_client.api.request_json
    monkeypatch.setattr(
        device_client.api, "request_json", lambda *a, **k: original_request_json(*a, **k) | {"sha256": "0" * 64}
    )
    entry = device_client.queue_recording(audio_path, "personal", delete=True)
    assert [state for _, state in device_client.send_queued()] == ["queued"]
    assert audio_path.exists() and device_client.outbox.get_ciphertext_path(entry).exists()


@contextmanager
def serve_fixed_response(status, body):
    class Handler(BaseHTTPRequestHandler):
        def send_fixed_response(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = send_fixed_response  # noqa: N815 - http.server dispatches on these names

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_video(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 1, width=16, height=16)
        container.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])


def test_watch_uploads_and_deletes_only_new_audio_files(participant, device_client, tmp_path):
    directory = tmp_path / "recorder"
    directory.mkdir()
    (directory / "notes.txt").write_text("not a call")
    (directory / "song.wav").write_bytes(generate_wav(1))
    command = [*launcher.MOODLINE_COMMAND, "phone", "watch", directory, "--settle", "1", "--state", tmp_path / "phone"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watcher:
        try:
            assert watcher.stdout.readline().startswith("Watching")
            write_video(directory / "film.mp4")
            (directory / "call.gsm").write_bytes(bytes(33))
            (directory / "song.wav").rename(directory / "renamed.wav")
            (directory / "zcall.WAV").write_bytes(generate_wav(2))
            wait_until(lambda: not (directory / "zcall.WAV").exists())
        finally:
            watcher.terminate()
        watcher_stderr = watcher.stderr.read()
    assert sorted(path.name for path in directory.iterdir()) == ["call.gsm", "film.mp4", "notes.txt", "renamed.wav"]
    assert all(f"/{name}: " in watcher_stderr for name in ("call.gsm", "film.mp4", "renamed.wav"))
    assert len(participant.get_resource("recordings")["items"]) == 1
    assert participant.get_resource("devices")["items"][0]["last_heartbeat_at"]


def test_api_client_rejects_plain_http_to_remote_host():
    with pytest.raises(MoodlineError, match="https://"):
        ApiClient("http://clinic.example", "token")


@pytest.mark.parametrize(
    ("status", "body"), [(200, b'{"status": "ok"}'), (200, b"[]"), (200, b"null"), (204, b""), (200, b"<html>Sign in")]
)
def test_wrong_url_fails_enrolment_and_keeps_recording_queued(
    device_client, audio_path, tmp_path, monkeypatch, status, body
):
    with serve_fixed_response(status, body) as url:
        with pytest.raises(MoodlineError, match="Moodline"):
            DeviceClient.enrol_device(tmp_path / "other", url, "CODE", "Test One")
        assert not (tmp_path / "other/enrolment.json").exists()
        device_client.set_url(url)
        device_client.queue_recording(audio_path, "personal", delete=True)
        for part_bytes in (transfer.PART_BYTES, 30_000):
            monkeypatch.setattr(transfer, "PART_BYTES", part_bytes)
            assert [state for _, state in device_client.send_queued()] == ["queued"]
    assert audio_path.exists()


def test_default_start_time_is_file_mtime_minus_duration(device_client, audio_path):
    started_at = datetime.fromisoformat(device_client.queue_recording(audio_path, "personal").started_at)
    assert audio_path.stat().st_mtime - started_at.timestamp() == pytest.approx(
        analyze(audio_path).duration_s, abs=0.01
    )
