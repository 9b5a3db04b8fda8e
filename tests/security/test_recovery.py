"""Disaster recovery on an isolated platform, using only the CLI and HTTP interfaces."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from moodline_cli.local_stack.programs import ensure_installed
from tests.e2e.test_documented_upload import extract_first_script
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, parse_error, wait_until
from tests.support.http_sessions import create_first_staff

pytestmark = pytest.mark.slow
ANNOTATION_SETTINGS = {"MOODLINE_ANNOTATION": "true"}


def test_backup_under_load_restores_data_and_preserves_erasure(isolated_home, moodline, tmp_path):
    home = isolated_home
    secrets_copy = tmp_path / "safe"
    assert "APART from the backups" in moodline("up", **ANNOTATION_SETTINGS).stderr
    shutil.copytree(home.secret_directory, secrets_copy)
    link = moodline("setup", "first").stdout.strip()
    roles = ("coordinator", "clinician", "auditor", "researcher", "inspector")
    administrator, coordinator, clinician, auditor, researcher, inspector = create_first_staff(home, link, *roles)
    retained_participant, erased_participant, load_participant = participants = [
        EnrolledParticipant(home, coordinator, clinician, name=f"Name {n}") for n in range(3)
    ]
    devices = [participant.create_device() for participant in participants]
    audio_by_id = {}
    receipts = []
    for day in range(1, 6):
        content = generate_wav(8, seed=day)
        audio_by_id[devices[0].upload_audio(content, started_at=f"2026-03-0{day}T10:00:00Z")] = content
    erased_recording = devices[1].upload_audio(generate_wav())
    wait_until(lambda: all(retained_participant.wait_until_finished(recording_id) for recording_id in audio_by_id))

    def get_progress_if_idle():
        progress = assert_ok(researcher.get("/v1/annotation"))
        return not progress["busy"] and progress

    revoked_device = retained_participant.create_device()
    withdrawn_participant = EnrolledParticipant(home, coordinator, clinician)
    withdrawn_device = withdrawn_participant.create_device()
    withdrawn_participant.wait_until_finished(withdrawn_device.upload_audio(generate_wav(8)))
    for participant in (retained_participant, withdrawn_participant):
        assert_ok(coordinator.put(f"{participant.path}/consents/annotation"))
    assert_ok(researcher.post("/v1/annotation/selections"))
    selected_count = wait_until(get_progress_if_idle)["to_inspect"]
    timeline = retained_participant.get_resource("timeline")
    backup_finished = threading.Event()

    def upload_until_backup_finishes():
        while not backup_finished.wait(0.1) and len(receipts) < 200:
            receipts.append(devices[2].upload_audio(generate_wav(1, seed=len(receipts))))

    upload_thread = threading.Thread(target=upload_until_backup_finishes)
    upload_thread.start()
    try:
        wait_until(lambda: len(receipts) > 5)
        pre_backup_ids = list(receipts)
        backup = Path(moodline("backup", MOODLINE_TOKEN=administrator.token).stdout.strip())
    finally:
        backup_finished.set()
        upload_thread.join()
    assert len(receipts) > len(pre_backup_ids)
    plaintext_files = [
        path for path in backup.rglob("*") if path.is_file() and not path.read_bytes().startswith(b"age-enc")
    ]
    assert sorted(path.name for path in plaintext_files) == ["checksums.json", "recipient"]
    assert_ok(coordinator.delete(f"{retained_participant.path}/devices/{revoked_device.id}"))
    for scope in ("annotation", "personal_calls"):
        assert_ok(coordinator.delete(f"{withdrawn_participant.path}/consents/{scope}"))
    assignment = assert_ok(inspector.post("/v1/annotation/inspecting"))["items"][0]
    assert_ok(inspector.put(f"/v1/annotation/assignments/{assignment['id']}", json={"verdict": "identifying"}))
    clips = wait_until(get_progress_if_idle)
    assert 0 < clips["to_inspect"] < selected_count - 1
    erasure = assert_ok(
        coordinator.post(
            f"{erased_participant.path}/erasure",
            json={"code": assert_ok(clinician.get(erased_participant.path))["code"]},
        )
    )
    wait_until(lambda: assert_ok(coordinator.get(f"/v1/erasures/{erasure['id']}"))["finished_at"])

    restore_arguments = ("restore", backup, "--key", secrets_copy / "backup.key", "--as", "first")
    assert "only into an empty one" in moodline(*restore_arguments, status=1).stderr
    moodline("down")
    ports = (home.path / "ports.json").read_text()
    shutil.rmtree(home.path)
    shutil.copytree(secrets_copy, home.secret_directory)
    (home.path / "ports.json").write_text(ports)
    assert (
        "not this backup's revocation log"
        in moodline(*restore_arguments, status=1, MOODLINE_BACKUPS=str(tmp_path / "elsewhere")).stderr
    )
    assert "stay erased: 1" in moodline(*restore_arguments, **ANNOTATION_SETTINGS).stdout

    assert parse_error(revoked_device.http.post("/v1/heartbeat"))[1] == "unauthenticated"
    assert (
        parse_error(withdrawn_device.put_recording(withdrawn_device.encrypt_audio(generate_wav())))[1] == "no_consent"
    )
    assert wait_until(get_progress_if_idle) == clips
    assert retained_participant.get_resource("timeline") == timeline
    assert assert_ok(clinician.get(retained_participant.path))["name"] == "Name 0"
    assert {load_participant.wait_until_finished(recording_id)["state"] for recording_id in pre_backup_ids} == {
        "scored"
    }
    assert clinician.get(erased_participant.path).status_code == 404
    assert devices[1].http.get(f"/v1/recordings/{erased_recording}").status_code == 401
    assert assert_ok(auditor.post("/v1/audit/verification"))["intact"]
    assert retained_participant.wait_until_finished(devices[0].upload_audio(generate_wav()))["state"] == "scored"

    # Back up the restored objects and decrypt them with the documented `age` script.
    second_backup = Path(moodline("backup", MOODLINE_TOKEN=administrator.token).stdout.strip())
    path = os.pathsep.join([str(ensure_installed(("age", "curl"))), str(Path(sys.executable).parent), os.defpath])

    def recover_recording(recording_id):
        variables = {"PATH": path, "BACKUP": str(second_backup), "SECRETS": str(secrets_copy), "ID": recording_id}
        subprocess.run(
            ["bash", "-ec", extract_first_script("how-to/backup-and-restore.md", "One recording, with `age` alone")],
            cwd=tmp_path,
            env=variables,
            check=True,
        )
        return (tmp_path / "recording").read_bytes()

    assert {recording_id: recover_recording(recording_id) for recording_id in audio_by_id} == audio_by_id
    assert [recover_recording(recording_id) for recording_id in pre_backup_ids] == [
        generate_wav(1, seed=n) for n in range(len(pre_backup_ids))
    ]
    retained_count = sum(
        len(participant.get_resource("recordings", limit=1000)["items"])
        for participant in (retained_participant, withdrawn_participant, load_participant)
    )
    assert len(list(second_backup.glob("objects/recordings/*"))) == retained_count

    moodline("keys", "rotate", "audio", MOODLINE_TOKEN=administrator.token)
    assert (
        "need the older keys"
        in moodline("keys", "retire", "audio", status=1, MOODLINE_TOKEN=administrator.token).stderr
    )
    last_backup = Path(
        moodline("backup", MOODLINE_TOKEN=administrator.token, MOODLINE_BACKUP_DAYS="1e-9").stdout.strip()
    )
    assert not backup.exists() and not second_backup.exists()
    assert "are intact" in moodline("verify-backup", last_backup, "--key", secrets_copy / "backup.key").stdout
    corrupted_object = next(last_backup.glob("objects/recordings/*"))
    corrupted_object.write_bytes(corrupted_object.read_bytes()[:-1])
    assert "is damaged" in moodline("verify-backup", last_backup, "--key", secrets_copy / "backup.key", status=1).stderr
