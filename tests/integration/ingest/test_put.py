import hashlib
import http.client
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pyrage
import pytest

from moodline.db.models import get_utc_now
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, create_client, parse_error


def test_put_is_idempotent_and_different_content_returns_409(participant, device):
    recording_id = uuid4()
    ciphertext = device.encrypt_audio(b"a call")
    first = device.put_recording(ciphertext, recording_id)
    retry = device.put_recording(ciphertext, recording_id)
    assert (first.status_code, retry.status_code) == (201, 200)
    assert first.json() == retry.json() == assert_ok(device.http.get(f"/v1/recordings/{recording_id}"))
    assert (first.json()["sha256"], first.json()["size"]) == (hashlib.sha256(ciphertext).hexdigest(), len(ciphertext))
    assert parse_error(device.put_recording(device.encrypt_audio(b"a call"), recording_id)) == (409, "conflict", False)
    assert parse_error(device.put_recording(ciphertext, recording_id, content=device.encrypt_audio(b"other"))) == (
        422,
        "wrong_digest",
        True,
    )
    assert len(participant.get_resource("recordings")["items"]) == 1


def test_concurrent_retries_store_one_recording(participant, device):
    recording_id = uuid4()
    ciphertext = device.encrypt_audio(os.urandom(300_000))
    with ThreadPoolExecutor(5) as pool:
        responses = list(pool.map(lambda _: device.put_recording(ciphertext, recording_id), range(5)))
    assert sorted(response.status_code for response in responses) == [200, 200, 200, 200, 201]
    assert len({response.text for response in responses}) == 1


def test_large_chunked_body_is_stored_completely(participant, device):
    ciphertext = device.encrypt_audio(generate_wav() + bytes(12 << 20))
    chunks = (ciphertext[start : start + 70_000] for start in range(0, len(ciphertext), 70_000))
    receipt = assert_ok(device.put_recording(ciphertext, content=chunks))
    assert receipt["size"] == len(ciphertext)
    assert participant.wait_until_finished(receipt["id"])["state"] == "scored"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"sha256": "0" * 64}, (422, "wrong_digest", True)),
        ({"recipient": str(pyrage.x25519.Identity.generate().to_public())}, (422, "wrong_recipient", False)),
        ({"started_at": "2026-03-02T10:00:00"}, (422, "invalid", False)),
        ({"started_at": "20260302"}, (422, "invalid", False)),
        ({"started_at": "0001-01-01T00:00:00+05:00"}, (422, "invalid", False)),
        ({"kind": "other"}, (422, "invalid", False)),
    ],
)
def test_invalid_upload_metadata_returns_422(participant, device, changes, expected):
    assert parse_error(device.put_recording(device.encrypt_audio(b"a call"), **changes)) == expected
    assert participant.get_resource("recordings")["items"] == []


@pytest.mark.parametrize(
    "body", [b"", b"RIFF....WAVE", b"age-encryption.org/v1\nRIFF", b"-----BEGIN AGE ENCRYPTED FILE-----\n"]
)
def test_body_without_age_header_returns_422(device, body):
    assert parse_error(device.put_recording(body)) == (422, "not_age", False)


@pytest.mark.local
def test_content_length_over_one_gibibyte_returns_413_before_body_is_sent(home, device):
    connection = http.client.HTTPConnection("127.0.0.1", home.ports["ingest"], timeout=10)
    headers = {f"Moodline-{name.replace('_', '-')}": value for name, value in device.build_headers(b"").items()}
    headers |= {"Authorization": f"Bearer {device.token}", "Content-Length": str((1 << 30) + 1)}
    connection.request("PUT", f"/v1/recordings/{uuid4()}", headers=headers)
    response = connection.getresponse()
    assert (response.status, b'"too_large"' in response.read()) == (413, True)
    connection.close()


def test_upload_requires_consent_at_upload_time_and_recording_time(participant, device):
    consent_path = f"{participant.path}/consents/personal_calls"
    ciphertext = device.encrypt_audio(b"a call")
    assert_ok(participant.coordinator.delete(consent_path))
    unconsented_time = get_utc_now().isoformat()
    assert parse_error(device.put_recording(ciphertext)) == (403, "no_consent", False)
    assert_ok(device.put_recording(ciphertext, kind="assessment"))
    assert_ok(participant.coordinator.put(consent_path))
    assert parse_error(device.put_recording(ciphertext, started_at=unconsented_time)) == (403, "no_consent", False)
    assert_ok(device.put_recording(ciphertext, started_at=get_utc_now().isoformat()))


def test_device_cannot_access_recordings_of_other_participants(home, participant, device):
    recording_id = uuid4()
    ciphertext = device.encrypt_audio(b"a call")
    assert_ok(device.put_recording(ciphertext, recording_id))
    other_device = EnrolledParticipant(home, participant.coordinator, participant.clinician).create_device()
    assert parse_error(other_device.http.get(f"/v1/recordings/{recording_id}")) == (404, "not_found", False)
    assert parse_error(other_device.put_recording(ciphertext, recording_id)) == (409, "conflict", False)
    for token in (None, participant.clinician.token):
        assert parse_error(create_client(home.get_url("ingest"), token).get(f"/v1/recordings/{recording_id}"))[0] == 401


def test_implausible_timestamps_are_accepted_and_flagged_time_suspect(participant, device):
    ciphertext = device.encrypt_audio(b"a call")
    now = get_utc_now()
    for changes, expected_suspect in [
        ({"started_at": "1970-01-01T00:00:05+01:00"}, True),
        ({"started_at": (now + timedelta(hours=2)).isoformat()}, True),
        ({"sent_at": (now - timedelta(days=30)).isoformat()}, True),
        ({"sent_at": (now - timedelta(minutes=5)).isoformat()}, False),
    ]:
        receipt = assert_ok(device.put_recording(ciphertext, **changes))
        assert receipt["time_suspect"] is expected_suspect
    recording = participant.get_resource(f"recordings/{receipt['id']}")
    assert abs(recording["clock_error_s"] + 300) < 30
    assert recording["started_at"] == "2026-03-02T10:00:00-05:00"
