"""Staff, participants and devices for tests of a running platform."""

import hashlib
import os
import signal
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

import httpx
import pyrage
from filelock import FileLock
from sqlalchemy import select

from moodline.db.engine import open_transaction
from moodline.db.models import AttemptCounter, Base
from moodline.domain import accounts
from moodline.files import write_json
from moodline.infra.jobs.scheduling import list_unfinished_tasks
from moodline.infra.storage import object_store
from moodline_cli.local_stack import launcher, processes
from moodline_cli.local_stack.home import DEFAULT_PORTS, find_free_port

FINAL_STATES = {"scored", "unscored", "failed"}
SETTINGS = {
    "MOODLINE_SWEEP_S": "0.5",
    "MOODLINE_RETRY_S": "0.2",
    "MOODLINE_KEEP_FEATURES": "log-mel-1",
    "MOODLINE_ANNOTATION": "true",
    "MOODLINE_ANNOTATION_QUOTA": "6",
    "MOODLINE_WATCH_S": "2",
    "MOODLINE_AUDIO_DAYS": "30",
    "MOODLINE_URGENT_REPEAT_S": "2",
    "MOODLINE_ESCALATION_S": "4",
}
TRUST = ssl.create_default_context()
_transport = httpx.HTTPTransport(verify=TRUST, limits=httpx.Limits(keepalive_expiry=2))


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, f"the condition was still false after {timeout_s} s"
        time.sleep(0.08)


def wait_until_idle(timeout_s=120):
    """Wait until the workers have no due or running job."""

    def is_idle():
        with open_transaction() as db:
            return not list_unfinished_tasks(db)

    wait_until(is_idle, timeout_s)


@contextmanager
def stop_temporarily(home, name, signal_number=signal.SIGTERM):
    wait_until_idle()
    with FileLock(home.path / "lock"):  # keeps the supervisor from restarting it
        processes.stop_processes(home, {name: signal_number})
        yield
    wait_until(lambda: launcher.is_responding(home, name))


def list_stored_and_known_objects():
    """Return the object names in the store, and those that database rows reference."""
    stored = {item.object_name for item in object_store.get_client().list_objects("moodline", recursive=True)}
    with open_transaction() as db:
        tables = [table for table in Base.metadata.sorted_tables if "object_name" in table.c and table.name != "jobs"]
        return stored, {name for table in tables for name in db.scalars(select(table.c.object_name)) if name}


def list_platform_settings():
    return {name for name in os.environ if name.startswith("MOODLINE_")} - {"MOODLINE_PROGRAMS", "MOODLINE_PRETRAINED"}


def make_command_runner(directory, is_isolated=False):
    """Return a function that runs `moodline` in a subprocess. With is_isolated, it gets no platform settings."""

    def run_command(*arguments, status=0, **settings):
        environment = {
            name: os.environ[name] for name in set(os.environ) - (list_platform_settings() if is_isolated else set())
        }
        environment |= {
            "MOODLINE_HOME": str(directory / "home"),
            "MOODLINE_PHONE": str(directory / "phone"),
            **settings,
        }
        command = [*launcher.MOODLINE_COMMAND, *map(str, arguments)]
        result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run_command


def create_client(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, timeout=60, transport=_transport, trust_env=False)


def create_staff(home, *roles, lifetime=timedelta(hours=1)):
    with open_transaction() as db:
        account = accounts.create_account(db, f"staff-{uuid4().hex[:8]}", roles)
        account.email = f"{account.name}@clinic.example"
        token = accounts.issue_token(db, account, "tests", roles, lifetime)
    member = create_client(home.get_url("records"), token)
    member.name = account.name
    member.id = str(account.id)
    member.token = token
    member.email = account.email
    return member


def reset_rate_limits():
    """Delete the attempt counters, since all tests share one client address."""
    with open_transaction() as db:
        db.query(AttemptCounter).delete()


def assign_free_ports(path, *extra):
    """Write free ports for the home at path, since concurrent platforms would compete for the defaults."""
    path.mkdir(exist_ok=True)
    write_json(path / "ports.json", {name: find_free_port() for name in (*DEFAULT_PORTS, *extra)})
    return path


@contextmanager
def run_replica(home, service, **settings):
    """Start another process of a web service, and yield its URL."""
    settings["MOODLINE_MONITOR_PORT"] = ""
    port = settings.setdefault("MOODLINE_PORT", str(find_free_port()))

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port))) == 0

    with subprocess.Popen(
        [*launcher.MOODLINE_COMMAND, "serve", service], env=launcher.build_environment(home, service, settings)
    ) as process:
        try:
            wait_until(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def assert_ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def parse_error(response):
    if response.headers["content-type"] == "application/fhir+json":
        (issue,) = response.json()["issue"]
        return (
            response.status_code,
            {"login": "unauthenticated"}.get(issue["code"], issue["code"].replace("-", "_")),
            False,
        )
    error = response.json()["error"]
    assert set(error) == {"code", "message", "retry"} and error["message"]
    return response.status_code, error["code"], error["retry"]


@dataclass
class FakeDevice:
    http: httpx.Client
    id: str
    token: str
    recipient: str

    def encrypt_audio(self, plaintext):
        return pyrage.encrypt(plaintext, [pyrage.x25519.Recipient.from_str(self.recipient)])

    def build_headers(self, ciphertext, **changes):
        digest = hashlib.sha256(ciphertext).hexdigest()
        started_at = "2026-03-02T10:00:00-05:00"
        return {"started_at": started_at, "kind": "personal", "sha256": digest, "recipient": self.recipient, **changes}

    def put_recording(self, ciphertext, id=None, content=None, **changes):
        headers = {
            f"Moodline-{name.replace('_', '-')}": value
            for name, value in self.build_headers(ciphertext, **changes).items()
        }
        return self.http.put(f"/v1/recordings/{id or uuid4()}", content=content or ciphertext, headers=headers)

    def upload_audio(self, plaintext, **changes):
        return assert_ok(self.put_recording(self.encrypt_audio(plaintext), **changes))["id"]


class EnrolledParticipant:
    def __init__(self, home, coordinator, clinician, **details):
        self.home = home
        self.coordinator = coordinator
        self.clinician = clinician
        body = {"code": f"P-{uuid4().hex[:8]}", "care_team": [clinician.name], **details}
        self.id = assert_ok(coordinator.post("/v1/participants", json=body))["id"]
        self.path = f"/v1/participants/{self.id}"
        for scope in ("assessment_calls", "personal_calls"):
            assert_ok(coordinator.put(f"{self.path}/consents/{scope}", json={"effective_from": "2000-01-01"}))

    def issue_enrolment_code(self):
        return assert_ok(self.coordinator.post(f"{self.path}/enrolment-codes"))["code"]

    def enrol_device(self, code, **changes):
        request = {"code": code, "model": "Test One", "captures": "participant", **changes}

        def try_enrolment():
            response = create_client(self.home.get_url("ingest")).post("/v1/enrol", json=request)
            return response if response.status_code != 503 else None

        return wait_until(try_enrolment)

    def create_device(self, **changes):
        enrolment = assert_ok(self.enrol_device(self.issue_enrolment_code(), **changes))
        http = create_client(self.home.get_url("ingest"), enrolment["token"])
        return FakeDevice(http, enrolment["device_id"], enrolment["token"], enrolment["recipient"])

    def get_resource(self, path, **parameters):
        return assert_ok(self.clinician.get(f"{self.path}/{path}", params=parameters))

    def post_assessment(self, date, hamd=2, ymrs=1, **extra):
        return assert_ok(
            self.clinician.post(f"{self.path}/assessments", json={"date": date, "hamd": hamd, "ymrs": ymrs, **extra})
        )

    def wait_until_finished(self, recording):
        wait_until(lambda: self.get_resource(f"recordings/{recording}")["state"] in FINAL_STATES)
        return self.get_resource(f"recordings/{recording}")

    def list_alerts(self, **parameters):
        wait_until_idle()
        return assert_ok(self.clinician.get("/v1/alerts", params={"participant_id": self.id, **parameters}))["items"]

    def list_notifications(self, webhook):
        return [notification for notification in webhook.received if notification["participant_id"] == self.id]

    def get_timeline(self, **parameters):
        wait_until_idle()
        return self.get_resource("timeline", **parameters)["items"]
