from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import update

from moodline.db.engine import open_transaction
from moodline.db.models import EnrolmentCode, get_utc_now
from tests.support.factories import assert_ok, parse_error


def test_enrolment_code_is_single_use_and_ignores_case_and_separators(participant):
    code = participant.issue_enrolment_code()
    assert assert_ok(participant.enrol_device(code.lower().replace("-", " ")))["recipient"].startswith("age1")
    assert parse_error(participant.enrol_device(code)) == (403, "bad_code", False)


def test_concurrent_enrolments_with_one_code_create_one_device(participant):
    code = participant.issue_enrolment_code()
    with ThreadPoolExecutor(6) as pool:
        statuses = sorted(response.status_code for response in pool.map(participant.enrol_device, [code] * 6))
    assert statuses == [201] + [403] * 5


def test_expired_enrolment_code_returns_403(participant):
    code = participant.issue_enrolment_code()
    with open_transaction() as db:
        db.execute(update(EnrolmentCode).filter_by(participant_id=participant.id).values(expires_at=get_utc_now()))
    assert parse_error(participant.enrol_device(code)) == (403, "bad_code", False)


def test_mixed_capture_is_rejected_without_consuming_code(participant):
    code = participant.issue_enrolment_code()
    assert parse_error(participant.enrol_device(code, captures="mixed")) == (422, "mixed_capture", False)
    assert parse_error(participant.enrol_device(code, captures="channel")) == (422, "invalid", False)
    assert_ok(participant.enrol_device(code, captures="channel", channel=1))
    assert [device["channel"] for device in participant.get_resource("devices")["items"]] == [1]


def test_devices_share_recipient_and_are_revoked_independently(participant):
    revoked_device = participant.create_device()
    active_device = participant.create_device()
    assert revoked_device.recipient == active_device.recipient
    assert_ok(participant.coordinator.delete(f"{participant.path}/devices/{revoked_device.id}"))
    assert parse_error(revoked_device.http.post("/v1/heartbeat")) == (401, "unauthenticated", False)
    assert assert_ok(active_device.http.post("/v1/heartbeat"))["recipient"] == active_device.recipient


def test_heartbeat_records_clock_error_and_returns_consented_kinds(participant, device):
    assert_ok(participant.coordinator.delete(f"{participant.path}/consents/personal_calls"))
    heartbeat = {"sent_at": (get_utc_now() + timedelta(hours=1)).isoformat(), "queued_recordings": 3}
    assert assert_ok(device.http.post("/v1/heartbeat", json=heartbeat))["consented_kinds"] == ["assessment"]
    (device,) = participant.get_resource("devices")["items"]
    assert abs(device["clock_error_s"] - 3600) < 30
    assert device["queued_recordings"] == 3
