"""Data stored by every earlier release must be fully readable by this version."""

import json
import shutil
from datetime import date
from pathlib import Path

import pytest

from moodline.audio.options import DEFAULT_FRONT_END
from moodline.db.models import AlertStatus, get_utc_now
from moodline.emotion.model import load_model
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import FakeDevice, assert_ok, create_client, wait_until
from tests.support.webhook import SECRET, run_webhook_receiver

RELEASE_DIRECTORIES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


def drop_added_fields(stored, actual):
    """Return `actual` without the fields that later releases added."""
    if isinstance(stored, dict):
        return {name: drop_added_fields(stored[name], actual[name]) for name in stored if name in actual}
    if isinstance(stored, list):
        return [drop_added_fields(a, b) for a, b in zip(stored, actual, strict=True)]
    return pytest.approx(actual) if isinstance(actual, float) else actual  # a migration may recompute scores


def check_stored_response(clinician, path, expected_response):
    """Compare a response with the release's, except for what the reanalysis after an upgrade measures again."""
    parameters = {}
    if path.endswith("/timeline"):
        parameters = {"pipeline_revision": 1, "model_version": expected_response["model_version"]}
        for entry in expected_response["items"]:
            del entry["message"]
    if path.endswith("/analysis"):
        measured_before_detection = ("status", "duration_s", "channels", "channel", "clipped_share", "rms")
        expected_response = {name: expected_response[name] for name in measured_before_detection}
    actual_response = assert_ok(clinician.get(path, params=parameters or None))
    assert drop_added_fields(expected_response, actual_response) == expected_response


def restore_release(release, administrator, home, moodline, settings):
    moodline("secrets", home.secret_directory)
    shutil.copytree(release / "keys", home.secret_directory, dirs_exist_ok=True)
    shutil.copytree(release / "ledger", home.backups)
    moodline("restore", release / "backup", "--key", release / "keys/backup.key", "--as", administrator, **settings)


@pytest.mark.parametrize(
    "release",
    [RELEASE_DIRECTORIES[0], *(pytest.param(path, marks=pytest.mark.slow) for path in RELEASE_DIRECTORIES[1:])],
    ids=lambda path: path.name,
)
def test_release_snapshot_restores_database_objects_keys_and_model(release, isolated_home, moodline):
    stored = json.loads((release / "expected.json").read_text())
    settings = {"MOODLINE_NO_HEARTBEAT_DAYS": "36500", "MOODLINE_NO_CALLS_DAYS": "36500", "MOODLINE_ANNOTATION": "true"}
    restore_release(release, stored["administrator"], isolated_home, moodline, settings)

    staff = {role: create_client(isolated_home.get_url("records"), token) for role, token in stored["tokens"].items()}
    for path, expected_response in stored["replies"].items():
        check_stored_response(staff["clinician"], path, expected_response)
    assert assert_ok(staff["auditor"].post("/v1/audit/verification"))["intact"]
    expected_progress = stored.get("annotation")
    if expected_progress:  # the clips are regenerated after the restore
        wait_until(
            lambda: (
                drop_added_fields(expected_progress, assert_ok(staff["researcher"].get("/v1/annotation")))
                == expected_progress
            )
        )

    def get_timeline():
        return assert_ok(staff["clinician"].get(f"{stored['participant']}/timeline"))

    device = FakeDevice(create_client(isolated_home.get_url("ingest"), stored["phone"]["token"]), **stored["phone"])
    device.upload_audio(generate_wav(8), started_at="2026-03-09T10:00:00Z")

    def is_scored_by(model_version):
        versions = {(call["model_version"], call["pipeline_version"]) for call in get_timeline()["items"]}
        return versions == {(model_version, DEFAULT_FRONT_END.version)}

    # Every stored recording is decrypted and scored again: by the shipped model, and then by the stored one.
    wait_until(lambda: is_scored_by(load_model().version))
    stored_version = stored["replies"][f"{stored['participant']}/timeline"]["model_version"]
    assert_ok(staff["researcher"].post(f"/v1/models/{stored_version}/activate"))
    wait_until(lambda: is_scored_by(stored_version))


@pytest.mark.slow
def test_restored_alerts_keep_status_author_and_note_and_send_no_notification(isolated_home, moodline):
    release = Path(__file__).with_name("schema-0004-alerts")
    stored = json.loads((release / "alerts.json").read_text())
    with run_webhook_receiver() as webhook:
        url = f"http://127.0.0.1:{webhook.server_port}"
        settings = {"MOODLINE_WEBHOOK_URL": url, "MOODLINE_WEBHOOK_SECRET": SECRET}
        restore_release(release, stored["administrator"], isolated_home, moodline, settings)
        clinician = create_client(isolated_home.get_url("records"), stored["tokens"]["clinician"])
        body = {"date": "2026-01-05", "ymrs": 30}
        assert_ok(clinician.post(f"{stored['participant']}/assessments", json=body))
        (message,) = wait_until(lambda: webhook.received)  # the worker has now run, and only this rating pages
        alerts = {a["id"]: a for s in AlertStatus for a in assert_ok(clinician.get(f"/v1/alerts?status={s}"))["items"]}
    assert alerts.pop(message["alert_id"])["evidence"]["ymrs"] == 30
    assert not any(alert["pages"] or alert["deliveries"] for alert in alerts.values())
    for expected in stored["alerts"]:
        actual = alerts.pop(expected["id"])
        assert drop_added_fields(expected, actual) == expected
        assert actual["handled_by_name"] == (expected["handled_by"] and stored["clinician"])
    # That release had left two urgent ratings with no open alert: one as `past`, and one raised after its handling.
    missed_dates = [
        a["occurred_at"][:10] for a in stored["alerts"] if a["status"] == "past" or a["note"] == "Safety plan"
    ]
    recent_dates = [
        missed_date
        for missed_date in missed_dates
        if (get_utc_now().date() - date.fromisoformat(missed_date)).days <= 92
    ]
    assert sorted((a["date"], a["status"]) for a in alerts.values()) == [
        (recent_date, "open") for recent_date in sorted(recent_dates)
    ]
