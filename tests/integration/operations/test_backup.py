"""A backup and restore that is quick enough for `make test`. tests/security covers damage and revocation."""

import shutil

import pytest

from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant
from tests.support.http_sessions import create_first_staff


@pytest.mark.local
def test_restore_on_an_empty_machine_returns_recordings_ratings_and_devices(isolated_home, moodline, tmp_path):
    home = isolated_home
    moodline("up", MOODLINE_BACKUPS=str(tmp_path / "backups"))
    link = moodline("setup", "first").stdout.strip()
    administrator, coordinator, clinician = create_first_staff(home, link, "coordinator", "clinician")
    participant = EnrolledParticipant(home, coordinator, clinician)
    device = participant.create_device()
    recording = participant.wait_until_finished(device.upload_audio(generate_wav()))
    assessment = participant.post_assessment("2026-03-02", note="An encrypted note")
    assert recording["state"] == "scored"

    backup_path = moodline("backup", MOODLINE_TOKEN=administrator.token).stdout.strip()
    moodline("down")
    secrets_copy = shutil.copytree(home.secret_directory, tmp_path / "secrets")
    ports = (home.path / "ports.json").read_text()
    shutil.rmtree(home.path)
    shutil.copytree(secrets_copy, home.secret_directory)
    (home.path / "ports.json").write_text(ports)
    output = moodline("restore", backup_path, "--key", secrets_copy / "backup.key", "--as", "first").stdout

    assert "Not recovered" not in output
    assert participant.get_resource(f"recordings/{recording['id']}") == recording
    assert participant.get_resource("assessments")["items"] == [assessment]
    assert participant.wait_until_finished(device.upload_audio(generate_wav(seed=1)))["state"] == "scored"
