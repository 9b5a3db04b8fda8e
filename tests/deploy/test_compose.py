import json
import signal
from pathlib import Path

import pytest

from moodline import analyze
from moodline.settings import Settings
from moodline_cli.local_stack import processes
from moodline_cli.services import SERVICES
from tests.deploy.stacks import run_on_host
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, create_client, parse_error
from tests.support.http_sessions import create_first_staff


def test_compose_commands_and_secrets_match_local_stack(project, compose):
    def find_secret_names(environment):
        passwords = {name for name, value in project.passwords.items() if value in str(environment)}
        return passwords | {name for name in environment if name.endswith("_KEY_FILE") and "TLS" not in name}

    for name, service in SERVICES.items():
        assert compose[name]["command"] == ["serve", name]
        assert find_secret_names(compose[name]["environment"]) == find_secret_names(project.get_environment(name))
        mounted = {Path(volume["target"]).name for volume in compose[name]["volumes"]}
        assert mounted - {"ca", "web", "backup", "backups", "annotation-recipient"} == set(service.keys)


def test_only_proxy_publishes_ports_and_containers_are_restricted(compose):
    assert [name for name, service in compose.items() if service.get("ports")] == ["proxy"]
    for name, service in compose.items():
        assert service["read_only"] and service["cap_drop"] == ["ALL"] and service["mem_limit"] and service["cpus"]
        assert "container_name" not in service, "it would stop --scale"
        assert "healthcheck" in service or name in ("migrate", "backup", "operator", "prometheus")
        if name in SERVICES and "audio" in SERVICES[name].keys:
            assert list(service["networks"]) == ["inside"]


def test_compose_passes_every_setting_to_a_service(compose):
    variable_names = {name for service in SERVICES for name in compose[service]["environment"]}
    assert {f"MOODLINE_{name.upper()}" for name in Settings.model_fields} - variable_names == {"MOODLINE_DEMO_SMTP_URL"}


@pytest.mark.slow
def test_compose_services_score_recording_behind_proxy(moodline, tmp_path):
    with run_on_host(tmp_path / "project", {}) as home:
        link = moodline("setup", "first", **home.get_environment()).stdout.strip()
        _, coordinator, clinician = create_first_staff(home, link, "coordinator", "clinician")
        participant = EnrolledParticipant(home, coordinator, clinician)
        device = participant.create_device()
        recording_id = device.upload_audio(generate_wav())
        assert participant.wait_until_finished(recording_id)["state"] == "scored"
        assert (
            participant.get_resource(f"recordings/{recording_id}/analysis")["activation"]
            == analyze(generate_wav()).activation
        )
        problems = json.loads(moodline("status", "--json", **home.get_environment()).stdout)["problems"]
        assert [problem["what"].split()[:4] for problem in problems] == [
            ["Nobody", "is", "being", "paged:"],
            ["Nobody", "has", "the", "role"],
        ]
        assert Path(moodline("backup", "--scheduled", **home.get_environment()).stdout.strip()).exists()
        assert_ok(device.http.post("/v1/heartbeat", headers={"X-Forwarded-Proto": "http"}))

        processes.stop_processes(home, {"records": signal.SIGKILL})
        assert parse_error(create_client(home.get_url("records")).get(link)) == (503, "unavailable", True)
        assert "/invitations/" not in processes.get_log_path(home, "proxy").read_text()
