import json
import re
import signal
import time
from datetime import datetime
from uuid import uuid4

import psycopg2
import pytest
from filelock import FileLock
from sqlalchemy import delete, insert

from moodline.db.engine import acquire_advisory_lock, open_transaction
from moodline.db.models import Job, Task
from moodline.domain.roles import Role
from moodline.infra.jobs.scheduling import build_job_values, enqueue_job
from moodline_cli.local_stack import launcher, processes
from tests.support.factories import (
    SETTINGS,
    EnrolledParticipant,
    assert_ok,
    create_client,
    create_staff,
    parse_error,
    stop_temporarily,
    wait_until,
    wait_until_idle,
)
from tests.support.rating_requests import format_day, handle_alert, rate_suicide_item, reload_alert

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("isolated_paging")]


def wait_for_alert(participant):
    return wait_until(
        lambda: assert_ok(participant.clinician.get("/v1/alerts", params={"participant_id": participant.id}))["items"]
    )[0]


def read_metric(home, name):
    return float(
        re.search(
            rf"^{re.escape(name)} (.*)", create_client(home.get_url("records-monitor")).get("/metrics").text, re.M
        )[1]
    )


def read_status(home, moodline, exit_status):
    result = moodline("status", "--json", status=exit_status, MOODLINE_HOME=str(home.path), MOODLINE_DATABASE_URL="")
    return " ".join(problem["what"] for problem in json.loads(result.stdout)["problems"])


def restart_mood(home, **changes):
    processes.stop_processes(home, {"mood": signal.SIGTERM})
    launcher.start_part(home, "mood", SETTINGS | changes)
    wait_until(lambda: launcher.is_responding(home, "mood"))


def test_notification_contains_only_urgency_and_link(home, coordinator, clinician, mailpit, webhook):
    participant = EnrolledParticipant(home, coordinator, clinician, name="Ada Example", record_number="MRN-77123")
    participant.post_assessment(format_day(0), hamd=37)
    (alert,) = participant.list_alerts()
    link = f"{home.get_url('records')}/alerts/{alert['id']}"
    (source,) = wait_until(lambda: mailpit.find_messages(clinician))
    assert source.partition("\r\n\r\n")[2].split() == [
        *["A", "Moodline", "alert", "needs", "your", "review.", "Urgency:", "routine"],
        link,
    ]
    assert not re.search(f"Ada Example|MRN-|{alert['participant_code']}|{participant.id}|HamD", source)
    assert participant.list_notifications(webhook) == [
        {"alert_id": alert["id"], "participant_id": participant.id, "urgency": "routine", "link": link}
    ]
    attempts = {
        (delivery["channel"], delivery["recipient"], delivery["error"])
        for delivery in reload_alert(clinician, alert)["deliveries"]
    }
    assert attempts == {("email", clinician.name, None), ("webhook", None, None)}


def test_an_urgent_rating_is_emailed_despite_a_backlog_stopped_speech_workers_and_hung_scoring(
    home, participant, device, mailpit
):
    wait_until_idle()
    speech_parts = ("preprocessing", "features", "emotion")
    with FileLock(home.path / "lock"), open_transaction() as blocker:
        processes.stop_processes(home, dict.fromkeys(speech_parts, signal.SIGTERM))
        recording_id = device.upload_audio(b"a call")
        acquire_advisory_lock(blocker, "timeline", participant.id)  # every scoring job of this participant now hangs
        subject = {"participant_id": participant.id, "recording_id": recording_id}
        with open_transaction() as db:
            db.execute(insert(Job).values([build_job_values(Task.PREPARE, **subject)] * 1000))
        try:
            participant.post_assessment(format_day(1))
            rate_suicide_item(participant, 4)
            assert "URGENT" in wait_until(lambda: mailpit.find_messages(participant.clinician))[0]
            (attempt,) = wait_until(
                lambda: [delivery for delivery in wait_for_alert(participant)["deliveries"] if delivery["recipient"]]
            )[-1:]
            assert attempt["error"] is None
        finally:
            with open_transaction() as db:
                db.execute(delete(Job).where(Job.recording_id == recording_id))
                enqueue_job(db, Task.PREPARE, **subject)
    wait_until(lambda: set(launcher.get_part_states(home).values()) == {"ready"})


def test_an_urgent_alert_repeats_and_escalates_until_it_is_acknowledged(participant, on_call, mailpit, webhook):
    webhook.failures = 2
    rate_suicide_item(participant, 3)
    alert = wait_for_alert(participant)
    wait_until(lambda: mailpit.find_messages(on_call) and len(participant.list_notifications(webhook)) >= 2)
    escalated = reload_alert(on_call, alert)
    delay = datetime.fromisoformat(escalated["escalated_at"]) - datetime.fromisoformat(alert["raised_at"])
    assert delay.total_seconds() > float(SETTINGS["MOODLINE_ESCALATION_S"]) - 1
    wait_until(lambda: len(mailpit.find_messages(participant.clinician)) >= 2)
    handle_alert(on_call, alert)
    wait_until_idle()
    counts = len(participant.list_notifications(webhook)), len(mailpit.find_messages(participant.clinician))
    time.sleep(float(SETTINGS["MOODLINE_URGENT_REPEAT_S"]) + 1)
    assert (len(participant.list_notifications(webhook)), len(mailpit.find_messages(participant.clinician))) == counts


def test_email_is_delivered_after_smtp_outage_and_worker_kill(home, participant, mailpit):
    with mailpit.simulate_outage():
        rate_suicide_item(participant, 3)
        alert = wait_for_alert(participant)
        wait_until(
            lambda: any(delivery["error"] for delivery in reload_alert(participant.clinician, alert)["deliveries"])
        )
        assert (
            "Nobody is being paged by email"
            in assert_ok(participant.clinician.get("/v1/caseload"))["paging_problems"][0]
        )
        assert read_metric(home, 'moodline_paging_channel_up{channel="email"}') == 0
        with stop_temporarily(home, "mood", signal.SIGKILL):
            pass
    wait_until(lambda: mailpit.find_messages(participant.clinician, alert["id"]))
    wait_until(lambda: assert_ok(participant.clinician.get("/v1/caseload"))["paging_problems"] == [])


def test_a_rejected_address_delays_no_other_recipient(home, participant, administrator, mailpit):
    colleague = create_staff(home, Role.CLINICIAN)
    assert (
        parse_error(administrator.put(f"/v1/accounts/{colleague.id}/email", json={"email": "a@b\nBcc: c@d"}))[0] == 422
    )
    assert_ok(administrator.put(f"/v1/accounts/{colleague.id}/email", json={"email": "someone@rejected.example"}))
    assert_ok(participant.coordinator.put(f"{participant.path}/care-team/{colleague.name}"))
    participant.post_assessment(format_day(0), hamd=20)
    path = f"/v1/alerts/{wait_for_alert(participant)['id']}/deliveries"
    wait_until(
        lambda: (
            [delivery["recipient"] for delivery in assert_ok(colleague.get(path))["items"]].count(colleague.name) > 1
        )
    )
    assert len(mailpit.find_messages(participant.clinician)) == 1
    assert_ok(administrator.put(f"/v1/accounts/{colleague.id}/email", json={"email": colleague.email}))
    wait_until(lambda: mailpit.find_messages(colleague))


def test_missing_settings_are_reported_and_delivery_resumes_with_them(home, participant, moodline, mailpit, webhook):
    wait_until_idle()
    with FileLock(home.path / "lock"):
        try:
            restart_mood(home, MOODLINE_SMTP_URL="", MOODLINE_WEBHOOK_URL="")
            assert "Nobody is being paged" in read_status(home, moodline, 0)
            assert "Nobody is being paged" in participant.clinician.get("/caseload").text
            assert read_metric(home, "moodline_paging_up") == 0
            rate_suicide_item(participant, 3)
            assert len(participant.list_alerts()) == 1
            assert "cannot be delivered: 1" in read_status(home, moodline, 1)
            assert read_metric(home, "moodline_undeliverable_urgent_alerts") == 1
        finally:
            restart_mood(home)
    wait_until(
        lambda: mailpit.find_messages(participant.clinician) and len(participant.list_notifications(webhook)) >= 2
    )
    assert read_metric(home, "moodline_undeliverable_urgent_alerts") == 0


def test_notifications_test_command_reports_each_channel(administrator, moodline, mailpit, webhook):
    assert moodline("notifications", "test", "--token", administrator.token).stdout == "email: sent.\nwebhook: sent.\n"
    assert "Urgency: test" in mailpit.find_messages(administrator)[0]
    assert any(message["urgency"] == "test" for message in webhook.received)
    moodline("accounts", "email", administrator.name, f"{uuid4()}@rejected.example", "--token", administrator.token)
    assert "rejected the address" in moodline("notifications", "test", "--token", administrator.token, status=1).stdout
    moodline("accounts", "email", administrator.name, administrator.email, "--token", administrator.token)
    moodline("notifications", "test", "--token", administrator.token)


@pytest.mark.parametrize("service", ["mood", "records"])
@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE alerts SET summary = ''",
        "UPDATE alerts SET urgent = false",
        "DELETE FROM alerts",
        "UPDATE alert_events SET author_id = NULL",
        "DELETE FROM alert_events",
        "DELETE FROM deliveries",
    ],
)
def test_services_cannot_modify_alerts_or_alert_history(home, service, statement):
    connection = psycopg2.connect(home.get_environment(service)["MOODLINE_DATABASE_URL"])
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        connection.cursor().execute(statement)
    connection.close()
