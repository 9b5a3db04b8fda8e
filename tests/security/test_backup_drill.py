"""Back up, revoke each access type, corrupt an object, back up again, delete the home, and restore each backup."""

import errno
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from moodline.infra.crypto.keys import load_recipient
from moodline.operations.backup import create
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, create_client, parse_error, wait_until
from tests.support.http_sessions import (
    PASSWORD,
    Member,
    accept_invitation,
    create_first_staff,
    create_token_client,
    extract_match,
)


def flip_byte(path, offset):
    with path.open("r+b") as file:  # in place, as a failing disk would, so that hard links share the damage
        file.seek(offset)
        value = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([value ^ 1]))


class Revocations:
    """One grant of each access type; `revoke_all` revokes them and `assert_all_revoked` verifies that."""

    def __init__(self, home, administrator, coordinator, participant):
        self.home = home
        self.administrator = administrator
        self.participant = participant
        roles = ("clinician", "auditor")
        self.members = {
            name: Member(home, administrator, *roles)
            for name in ("disabled", "role", "team", "token", "reset", "password", "code")
        }
        self.tokens = {
            name: create_token_client(home, member.http, "clinician") for name, member in self.members.items()
        }
        for name in ("role", "team"):
            assert_ok(coordinator.put(f"{participant.path}/care-team/{self.members[name].name}"))
        self.invitation = assert_ok(administrator.post("/v1/accounts", json={"name": "invited", "roles": ["rater"]}))[
            "link"
        ]
        self.revoked_device = participant.create_device()
        self.code = participant.issue_enrolment_code()

    def revoke_all(self):
        members = self.members
        assert_ok(self.administrator.post(f"/v1/accounts/{members['disabled'].id}/disable"))
        assert_ok(self.administrator.put(f"/v1/accounts/{members['role'].id}/roles", json={"roles": ["auditor"]}))
        assert_ok(self.participant.coordinator.delete(f"{self.participant.path}/care-team/{members['team'].name}"))
        members["token"].submit_form(
            extract_match(r'"(/tokens/.*?/revoke)"', members["token"].http.get("/account").text)
        )
        assert_ok(self.administrator.post(f"/v1/accounts/{members['reset'].id}/reset"))
        change = {"password": PASSWORD, "code": members["password"].recovery_codes[0], "new_password": f"{PASSWORD} 2"}
        assert members["password"].submit_form("/credentials", **change).status_code == 200
        assert members["code"].sign_in(members["code"].recovery_codes[0]).status_code == 303
        accept_invitation(self.home, self.invitation)
        assert_ok(self.participant.enrol_device(self.code))
        assert_ok(self.participant.coordinator.delete(f"{self.participant.path}/devices/{self.revoked_device.id}"))

    def assert_all_revoked(self):
        statuses = {name: token.get(self.participant.path).status_code for name, token in self.tokens.items()}
        assert statuses == {
            "disabled": 401,
            "role": 403,
            "team": 404,
            "token": 401,
            "reset": 401,
            "password": 401,
            "code": 404,
        }
        for name in ("disabled", "reset", "password"):
            assert self.members[name].sign_in(self.members[name].recovery_codes[1]).status_code == 401
        member = self.members["code"]
        assert member.sign_in(member.recovery_codes[0]).status_code == 401
        assert create_client(self.home.get_url("records")).get(self.invitation).status_code == 404
        assert parse_error(self.participant.enrol_device(self.code))[1] == "bad_code"
        assert parse_error(self.revoked_device.http.post("/v1/heartbeat"))[1] == "unauthenticated"


@pytest.mark.slow
def test_restore_preserves_revocations_and_recovers_intact_recordings(isolated_home, moodline, tmp_path):
    home = isolated_home
    backups = tmp_path / "volume"
    moodline("up", MOODLINE_BACKUPS=str(backups))
    moodline("down")
    moodline("up")  # MOODLINE_BACKUPS persists across restarts
    secrets_copy = shutil.copytree(home.secret_directory, tmp_path / "safe")
    link = moodline("setup", "first").stdout.strip()
    administrator, coordinator, clinician = create_first_staff(home, link, "coordinator", "clinician")
    participant = EnrolledParticipant(home, coordinator, clinician)
    erased_participant = EnrolledParticipant(home, coordinator, clinician)
    device = participant.create_device()
    recording_ids = [device.upload_audio(generate_wav(2, seed=seed)) for seed in range(3)]
    wait_until(lambda: all(participant.wait_until_finished(recording_id) for recording_id in recording_ids))
    revocations = Revocations(home, administrator, coordinator, participant)

    def create_backup():
        return Path(moodline("backup", MOODLINE_TOKEN=administrator.token).stdout.strip())

    first_backup = create_backup()
    stale_volume = shutil.copytree(backups, tmp_path / "stale")
    revocations.revoke_all()
    erasure = assert_ok(
        coordinator.post(
            f"{erased_participant.path}/erasure",
            json={"code": assert_ok(clinician.get(erased_participant.path))["code"]},
        )
    )
    wait_until(lambda: assert_ok(coordinator.get(f"/v1/erasures/{erasure['id']}"))["finished_at"])
    repaired_object, lost_object, _ = sorted(first_backup.glob("objects/recordings/*"))
    flip_byte(repaired_object, 1000)
    second_backup = create_backup()
    key_arguments = ("--key", secrets_copy / "backup.key")
    assert "are intact" in moodline("verify-backup", second_backup, *key_arguments).stdout
    flip_byte(lost_object, 1000)
    assert not home.default_backups.exists()

    ports = (home.path / "ports.json").read_text()
    for backup in (first_backup, second_backup):
        moodline("down")
        shutil.rmtree(home.path)
        shutil.copytree(secrets_copy, home.secret_directory)
        (home.path / "ports.json").write_text(ports)
        restore_arguments = ("restore", backup, *key_arguments, "--as", "first")
        assert (
            "is older than the backup"
            in moodline(*restore_arguments, status=1, MOODLINE_BACKUPS=str(stale_volume)).stderr
        )
        (problem,) = [
            line for line in moodline(*restore_arguments).stdout.splitlines() if line.startswith("Not recovered")
        ]
        assert lost_object.stem in problem
        revocations.assert_all_revoked()
        assert clinician.get(erased_participant.path).status_code == 404
        assert len(participant.get_resource("recordings")["items"]) == 3
        (home.path / "check").mkdir()
        restored = Path(moodline("backup", "--scheduled", MOODLINE_BACKUPS=str(home.path / "check")).stdout.strip())
        assert len(list(restored.glob("objects/recordings/*"))) == 2


def test_backup_removes_partial_output_when_disk_is_full(home, tmp_path, monkeypatch):
    def fail_write(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(create, "_copy_object", fail_write)
    with pytest.raises(OSError, match="No space"):
        create.create_backup(tmp_path, load_recipient("backup"), timedelta(35))
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == []
