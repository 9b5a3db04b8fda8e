"""A real Mailpit on loopback that requires STARTTLS and a password."""

import signal
from contextlib import contextmanager

import httpx

from moodline_cli.local_stack import processes
from moodline_cli.local_stack.home import find_free_port
from moodline_cli.local_stack.programs import MAILPIT, ensure_installed
from tests.support.factories import assert_ok, create_client, wait_until

USER = "moodline"
PASSWORD = "password-for-tests"


class Mailpit:
    def __init__(self):
        self.http_port = find_free_port()
        self.smtp_port = find_free_port()
        self.api = create_client(f"http://127.0.0.1:{self.http_port}")
        self.settings = {
            "MOODLINE_SMTP_URL": f"smtp://127.0.0.1:{self.smtp_port}",
            "MOODLINE_SMTP_FROM": "alerts@clinic.example",
            "MOODLINE_SMTP_USER": USER,
            "MOODLINE_SMTP_PASSWORD": PASSWORD,
        }

    def start(self, home, tls_flag="--smtp-require-starttls"):
        self.home = home
        command = [
            ensure_installed(MAILPIT) / "mailpit",
            f"--listen=127.0.0.1:{self.http_port}",
            f"--smtp=127.0.0.1:{self.smtp_port}",
            f"--database={home.get_directory('tmp') / f'mailpit-{self.http_port}.db'}",
            f"--smtp-tls-cert={home.secret_directory / 'web/public.crt'}",
            f"--smtp-tls-key={home.secret_directory / 'web/private.key'}",
            r"--smtp-allowed-recipients=@clinic\.example$",
            "--max=0",
            "--disable-version-check",
            "--smtp-disable-rdns",
            tls_flag,
        ]
        launch = processes.Launch(command, {"MP_SMTP_AUTH": f"{USER}:{PASSWORD}"})
        processes.start_process(home, f"mailpit-{self.http_port}", launch)
        wait_until(self.is_ready)

    def kill(self):
        processes.stop_processes(self.home, {f"mailpit-{self.http_port}": signal.SIGKILL})

    @contextmanager
    def simulate_outage(self):
        self.kill()
        try:
            yield
        finally:
            self.start(self.home)

    def is_ready(self):
        try:
            return self.api.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def find_messages(self, member, text=""):
        """Return the source of each message to member that contains text."""
        messages = assert_ok(self.api.get("/api/v1/search", params={"query": f"to:{member.email} {text}"}))["messages"]
        return [self.api.get(f"/api/v1/message/{message['ID']}/raw").text for message in messages]
