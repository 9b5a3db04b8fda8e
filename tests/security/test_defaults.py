"""Default behaviour that prevents data leaks, misattribution and data loss."""

import json
import re
import signal
from datetime import timedelta
from uuid import uuid4

import pytest
from filelock import FileLock
from pyrage import x25519
from sqlalchemy import select, text, update

from moodline.db.engine import open_transaction
from moodline.db.models import AttemptCounter, Participant, TrainedMoodModel, get_utc_now
from moodline.domain.roles import Role
from moodline.infra.web.rate_limit import MAX_UNAUTHENTICATED_REQUESTS
from moodline.operations.erasure import lock_training_results
from moodline_cli.local_stack import launcher, processes
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import (
    SETTINGS,
    EnrolledParticipant,
    assert_ok,
    create_client,
    create_staff,
    parse_error,
    reset_rate_limits,
    run_replica,
    wait_until,
    wait_until_idle,
)
from tests.support.http_sessions import PASSWORD, Member, extract_match


def erase_participant(participant):
    code = assert_ok(participant.coordinator.get(participant.path))["code"]
    erasure = assert_ok(participant.coordinator.post(f"{participant.path}/erasure", json={"code": code}))
    return lambda: assert_ok(participant.coordinator.get(f"/v1/erasures/{erasure['id']}"))["finished_at"]


def open_emergency_access(clinician, participant):
    code = assert_ok(participant.coordinator.get(participant.path))["code"]
    return assert_ok(
        clinician.post("/v1/emergency-accesses", json={"participant_code": code, "reason": "Ada was admitted"})
    )


@pytest.mark.local
def test_wrong_audio_key_defers_jobs_and_is_reported_by_status(home, participant, device, moodline, tmp_path):
    (tmp_path / "key").write_text(str(x25519.Identity.generate()))
    wait_until_idle()
    with FileLock(home.path / "lock"):
        processes.stop_processes(home, {"preprocessing": signal.SIGTERM})
        launcher.start_part(home, "preprocessing", SETTINGS | {"MOODLINE_AUDIO_KEY_FILE": str(tmp_path / "key")})
        try:
            recording_ids = [device.upload_audio(generate_wav(seed=seed)) for seed in range(3)]
            metrics = create_client(home.get_url("records-monitor"))
            wait_until(lambda: "moodline_jobs_held_by_key 3" in metrics.get("/metrics").text)
            status = moodline("status", status=1, MOODLINE_HOME=str(home.path), MOODLINE_DATABASE_URL="")
            assert "audio key is wrong" in status.stdout
            assert {recording["state"] for recording in participant.get_resource("recordings")["items"]} == {"received"}
        finally:
            processes.stop_processes(home, {"preprocessing": signal.SIGTERM})
    assert {participant.wait_until_finished(recording_id)["state"] for recording_id in recording_ids} == {"scored"}
    assert participant.list_alerts() == []


def test_training_concurrent_with_erasure_stores_no_participant_id(home, participant):
    assert_ok(participant.coordinator.put(f"{participant.path}/consents/research"))
    researcher = create_staff(home, Role.RESEARCHER)
    waiting_locks = text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    with open_transaction() as db:
        lock_training_results(db)
        model_id = assert_ok(researcher.post("/v1/mood-models", json={"published_systems": False}))["id"]
        wait_until(lambda: db.scalar(waiting_locks))  # training has finished and is blocked before storing its result
        is_erased = erase_participant(participant)
    wait_until(lambda: is_erased() and assert_ok(researcher.get(f"/v1/mood-models/{model_id}"))["state"] == "trained")
    with open_transaction() as db:
        assert participant.id not in map(str, db.get(TrainedMoodModel, model_id).participant_ids)


def test_erasure_keeps_unreviewed_emergency_access_and_redacts_reason(home, participant, auditor):
    reviewed, unreviewed = (open_emergency_access(create_staff(home, Role.CLINICIAN), participant) for _ in range(2))
    assert_ok(auditor.post(f"/v1/emergency-accesses/{reviewed['id']}/review"))
    wait_until(erase_participant(participant))
    rows = [
        row
        for is_reviewed in (True, False)
        for row in assert_ok(auditor.get("/v1/emergency-accesses", params={"reviewed": is_reviewed}))["items"]
        if row["participant_id"] == participant.id
    ]
    assert [(row["id"], "Ada" in row["reason"]) for row in rows] == [(unreviewed["id"], False)]
    assert_ok(auditor.post(f"/v1/emergency-accesses/{unreviewed['id']}/review"))


def test_emergency_access_reads_are_audited_with_emergency_outcome(home, participant, auditor):
    participant.post_assessment("2026-01-05", hamd=20)
    (alert,) = participant.list_alerts()
    non_team_clinician = create_staff(home, Role.CLINICIAN)
    open_emergency_access(non_team_clinician, participant)
    paths = ["/v1/caseload", "/v1/participants", "/v1/alerts", f"/v1/alerts/{alert['id']}", "/fhir/Patient"]
    for path in (*paths, "/fhir/Observation"):
        assert_ok(non_team_clinician.get(path))
    events = assert_ok(
        auditor.get("/v1/audit", params={"account_id": non_team_clinician.id, "participant_id": participant.id})
    )["items"]
    assert [event["outcome"] for event in events] == ["emergency"] * 7


@pytest.mark.local
def test_sign_in_lockout_is_per_source_address_and_cleared_by_reset(home, administrator):
    member = Member(home, administrator, "clinician")
    with run_replica(home, "records", MOODLINE_PROXIES="127.0.0.1") as url:
        attacker_client = create_client(url)
        owner_client = create_client(url)
        attacker_client.headers.update({"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.1"})
        owner_client.headers.update({"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.2"})
        assert [member.sign_in("000000", http=attacker_client).status_code for _ in range(11)][-2:] == [401, 429]
        assert member.sign_in(member.generate_next_code(), http=owner_client).status_code == 303
        assert_ok(administrator.post(f"/v1/accounts/{member.id}/reset"))
        assert member.sign_in("000000", http=attacker_client).status_code == 401


def test_unauthenticated_requests_to_ingest_do_not_block_signing_in(home, administrator):
    member = Member(home, administrator, "clinician")
    reset_rate_limits()
    create_client(home.get_url("ingest")).post("/v1/heartbeat")
    with open_transaction() as db:
        db.execute(update(AttemptCounter).values(count=MAX_UNAUTHENTICATED_REQUESTS))
    try:
        assert create_client(home.get_url("ingest")).post("/v1/heartbeat").status_code == 429
        assert member.sign_in(member.generate_next_code()).status_code == 303
    finally:
        reset_rate_limits()


def test_sign_out_works_on_the_page_that_follows_a_password_change(home, administrator):
    member = Member(home, administrator, "clinician")
    page = member.submit_form(
        "/credentials", password=PASSWORD, code=member.generate_next_code(), new_password=f"{PASSWORD} again"
    )
    csrf = extract_match(r'"csrf" value="(\w+)"', page.text)
    assert member.http.post("/sign-out", data={"csrf": csrf}).status_code == 303


def test_new_enrolment_code_invalidates_previous_code(participant):
    earlier_code = participant.issue_enrolment_code()
    new_code = participant.issue_enrolment_code()
    assert parse_error(participant.enrol_device(earlier_code))[1] == "bad_code"
    assert_ok(participant.enrol_device(new_code))


def test_consent_covers_calls_only_from_its_effective_date(participant, device):
    path = f"{participant.path}/consents/personal_calls"
    assert_ok(participant.coordinator.put(path, json={"effective_from": get_utc_now().isoformat()}))
    yesterday = get_utc_now() - timedelta(days=1)
    assert (
        parse_error(device.put_recording(device.encrypt_audio(b"a call"), started_at=yesterday.isoformat()))[1]
        == "no_consent"
    )
    assert parse_error(participant.coordinator.put(path, json={"effective_from": "2999-01-01"}))[0] == 422
    assert_ok(participant.coordinator.put(path, json={"effective_from": str(yesterday.date())}))
    device.upload_audio(b"a call", started_at=yesterday.isoformat())


def test_a_first_consent_does_not_cover_an_earlier_call_by_default(coordinator):
    participant = assert_ok(coordinator.post("/v1/participants", json={"code": uuid4().hex}))
    consent = assert_ok(coordinator.put(f"/v1/participants/{participant['id']}/consents/personal_calls"))
    assert consent["effective_from"] >= participant["created_at"]


def test_research_export_masks_rare_device_model_and_uses_local_days(home, coordinator, clinician):
    participant = EnrolledParticipant(home, coordinator, clinician, time_zone="America/Detroit")
    assert_ok(coordinator.put(f"{participant.path}/consents/research"))
    with open_transaction() as db:  # the evening of 1 March in Detroit
        db.execute(update(Participant).filter_by(id=participant.id).values(created_at="2026-03-02T02:00:00Z"))
        pseudonym = db.scalar(select(Participant.pseudonym).filter_by(id=participant.id)).hex
    participant.create_device(model="Ada Example's iPhone").upload_audio(
        generate_wav(), started_at="2026-03-01T22:00:00-05:00"
    )
    wait_until_idle()
    researcher = create_staff(home, Role.RESEARCHER)
    features = researcher.get("/v1/exports/features.csv").text
    assert re.search(rf"^{pseudonym},0,.*,Model \w{{8}},", features.replace('"', ""), re.M)
    assert "Ada Example" not in features + json.dumps(assert_ok(researcher.get("/v1/study?weeks=520")))
    assert "Ada Example" in json.dumps(assert_ok(coordinator.get("/v1/study?weeks=520")))


def test_excluded_recording_is_omitted_from_charts(participant, device):
    recording_ids = [
        device.upload_audio(generate_wav(seed=day), started_at=(get_utc_now() - timedelta(day)).isoformat())
        for day in (2, 1)
    ]
    wait_until_idle()
    assert_ok(participant.clinician.patch(f"{participant.path}/recordings/{recording_ids[0]}", json={"excluded": True}))
    wait_until_idle()
    assert participant.clinician.get(f"/participants/{participant.id}").text.count('<circle class="point') == 2
