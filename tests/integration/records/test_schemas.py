"""Run schemathesis with an account that has every role, on a disposable stack."""

import subprocess
import sys
from pathlib import Path

import pytest

from moodline.domain.roles import Role
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant
from tests.support.http_sessions import Member, create_first_staff, create_token_client

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
def test_ingest_and_records_apis_conform_to_openapi_schemas(isolated_home, moodline, tmp_path):
    moodline("up")
    administrator, coordinator = create_first_staff(
        isolated_home, moodline("setup", "first").stdout.strip(), "coordinator"
    )
    all_roles_client = create_token_client(isolated_home, Member(isolated_home, administrator, *Role).http, list(Role))
    participant = EnrolledParticipant(isolated_home, coordinator, all_roles_client)
    device = participant.create_device()
    participant.wait_until_finished(device.upload_audio(generate_wav()))
    participant.post_assessment("2026-01-05", ymrs=20)
    participant_config = f'[parameters]\n"path.participant_id" = "{participant.id}"\n'
    for service, token, config in [
        ("ingest", device.token, ""),
        ("records", all_roles_client.token, participant_config),
        ("records", all_roles_client.token, ""),
    ]:
        (tmp_path / "schemathesis.toml").write_text(config)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{isolated_home.get_url(service)}/openapi.json",
        ]
        options = ["--checks", CHECKS, "--max-examples", "25", "--seed", "1", "-H", f"Authorization: Bearer {token}"]
        assert subprocess.run([*command, *options], cwd=tmp_path).returncode == 0
