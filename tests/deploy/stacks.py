"""Run the docker-compose.yml services in containers, or on the host with hostnames and paths remapped."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg2

from moodline_cli.local_stack import launcher, processes
from moodline_cli.local_stack.home import Home
from moodline_cli.local_stack.programs import ensure_installed
from moodline_cli.services import SERVICES
from tests.support.factories import TRUST, assign_free_ports, create_client, wait_until

ROOT = Path(__file__).parents[2]


class ComposeHome(Home):
    def get_url(self, name):
        if name in SERVICES:
            return f"https://127.0.0.1:{self.ports.get(f'{name}-proxy', self.ports[name])}"
        return super().get_url(name)

    def get_environment(self, service=None):
        return {
            name: value.replace("/postgres?", "/moodline?") for name, value in super().get_environment(service).items()
        }

    def prepare(self, settings):
        """Create the secrets and the .env file as deploy/up does, and return self."""
        self.create_secrets()
        variables = (
            self.passwords
            | settings
            | {"MOODLINE_BACKUPS": self.backups, "MOODLINE_PUBLIC_URL": self.get_url("records")}
        )
        variables["MOODLINE_INGEST_URL"] = self.get_url("ingest")
        (self.path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        (self.path / "deploy").symlink_to(ROOT / "deploy")
        TRUST.load_verify_locations(self.ca_file)
        return self

    @property
    def project(self):
        return ["--project-directory", self.path, "--file", ROOT / "docker-compose.yml"]

    def describe_project(self):
        compose = next(ensure_installed(("docker-compose",)).parent.rglob("docker-compose"))
        command = [compose, *self.project, "--profile", "*", "config", "--format", "json"]
        return json.loads(subprocess.check_output(command, env={"PATH": os.defpath}))["services"]


@contextmanager
def run_in_containers(path, settings):
    home = ComposeHome(path).prepare(settings)
    home.backups.chmod(0o777)
    compose = ["docker", "compose", *home.project, "--file", Path(__file__).with_name("published.yml"), "-p", "tests"]
    subprocess.run(["docker", "build", "--tag", "moodline", ROOT], check=True)
    try:
        subprocess.run([*compose, "up", "--detach", "--wait", "proxy", *SERVICES], check=True)
        yield home
    finally:
        subprocess.run([*compose, "down", "--volumes"], check=True)


def _map_paths(home, service, text):
    for volume in service["volumes"]:
        text = re.sub(rf"(?<!\S){volume['target']}(?![\w-])", volume["source"], text)
    for host, part in {"postgres:5432": "postgres", "redis:6379": "redis", "store:9000": "minio"}.items():
        text = text.replace(host, f"127.0.0.1:{home.ports[part]}")
    return text.replace("0.0.0.0", "127.0.0.1")


def _build_launch(home, name, service, programs):
    environment = {key: _map_paths(home, service, value) for key, value in service["environment"].items() if value}
    for variable, port in {"MOODLINE_PORT": name, "MOODLINE_MONITOR_PORT": f"{name}-monitor"}.items():
        if variable in environment and port in home.ports:
            environment[variable] = str(home.ports[port])
    temporary_variables = {"HOME": str(home.get_directory("tmp")), "TMPDIR": str(home.get_directory("tmp"))}
    return processes.Launch([programs / "moodline", *service["command"]], environment | temporary_variables)


def _build_proxy_launch(home, service):
    text = _map_paths(home, service, (ROOT / "deploy/Caddyfile").read_text())
    changes = {"admin off": "admin off\ndefault_bind 127.0.0.1", "\tname {args[0]}": "\tname localhost"}
    changes["port 8000"] = "port {args[1]}"
    for name in ("records", "ingest"):
        changes[f":{SERVICES[name].default_port} {{"] = f":{home.ports[f'{name}-proxy']} {{"
        changes[f"door {name}"] = f"door {name} {home.ports[name]}"
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    (home.path / "Caddyfile").write_text(text)
    temporary_variables = dict.fromkeys(service["environment"], str(home.get_directory("tmp")))
    return processes.Launch(
        [ensure_installed(("caddy 2.11.*",)) / "caddy", "run", "--config", home.path / "Caddyfile"], temporary_variables
    )


def _is_ready(url):
    try:
        return create_client(url).get("/readyz").is_success
    except httpx.TransportError:
        return False


@contextmanager
def run_on_host(path, settings, programs=Path(sys.executable).parent):
    """Run each service as a host process with the command, environment and secrets from docker-compose.yml."""
    assign_free_ports(path, "records-proxy", "ingest-proxy")
    home = ComposeHome(path).prepare(settings)
    services = home.describe_project()
    try:
        launcher.start_stack(Home(path), servers_only=True)
        connection = psycopg2.connect(Home(path).get_environment()["MOODLINE_DATABASE_URL"])
        connection.autocommit = True
        connection.cursor().execute("CREATE DATABASE moodline")
        connection.close()
        for name in SERVICES:  # before the migration, as Kubernetes starts them
            processes.start_process(home, name, _build_launch(home, name, services[name], programs))
        migration = _build_launch(home, "migrate", services["migrate"], programs)
        subprocess.run(migration.command, env=migration.environment, cwd=home.get_directory("tmp"), check=True)
        processes.start_process(home, "proxy", _build_proxy_launch(home, services["proxy"]))
        wait_until(lambda: all(_is_ready(home.get_url(f"{name}-monitor")) for name in SERVICES))
        wait_until(lambda: all(_is_ready(home.get_url(name)) for name in ("records", "ingest")))
        yield home
    finally:
        processes.stop_processes(home, {"proxy": 9})
        launcher.stop_stack(home)


STACKS = {"compose": run_in_containers, "mapped": run_on_host}
