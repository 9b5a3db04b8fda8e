"""The directory in which a local platform keeps its data, secrets, ports and logs."""

import os
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from moodline.errors import MoodlineError
from moodline.files import get_data_directory, read_json, write_json
from moodline_cli.passwords import read_passwords
from moodline_cli.services import SERVICES

LOOPBACK = "127.0.0.1"
DEFAULT_PORTS = {
    **{"postgres": 8402, "redis": 8403, "minio": 8404, "mailpit": 8405, "mailpit-smtp": 8406},
    **{name: service.default_port for name, service in SERVICES.items() if service.default_port},
    **{f"{name}-monitor": port for port, name in enumerate(SERVICES, 8410)},
}
FALLBACK_PORTS = range(20_000, 32_000)  # Below the ephemeral ports, which could be taken while a part is down.


def is_port_free(port: int) -> bool:
    """Return whether port can be bound on loopback."""
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False


def find_free_port() -> int:
    """Return a random free port of FALLBACK_PORTS."""
    return next(port for port in iter(lambda: secrets.choice(FALLBACK_PORTS), None) if is_port_free(port))


@dataclass(frozen=True)
class Home:
    """A local platform's directory."""

    path: Path

    @classmethod
    def from_environment(cls) -> Home:
        """Return the home in MOODLINE_HOME, or the default one."""
        return cls(Path(os.environ.get("MOODLINE_HOME") or get_data_directory() / "moodline").resolve())

    @property
    def secret_directory(self) -> Path:
        """The directory of passwords, keys and certificates."""
        return self.path / "secrets"

    @property
    def ca_file(self) -> Path:
        """The certificate of the installation's authority."""
        return self.secret_directory / "ca/ca.crt"

    @property
    def backups(self) -> Path:
        """The backup directory. It is outside the home, so that it and the revocation log survive the home's loss."""
        return Path(self.chosen_settings.get("MOODLINE_BACKUPS") or self.default_backups).resolve()

    @property
    def default_backups(self) -> Path:
        """The backup directory if MOODLINE_BACKUPS is not set."""
        return Path(f"{self.path}-backups").resolve()

    @property
    def settings_file(self) -> Path:
        """The stored settings, kept with the secrets since they may hold passwords and a restore needs them."""
        return self.secret_directory / "settings.json"

    @property
    def chosen_settings(self) -> dict[str, str]:
        """The operator's stored settings, overridden by the environment. An empty value means the default."""
        return read_json(self.settings_file) | {
            name: value for name, value in os.environ.items() if name.startswith("MOODLINE_")
        }

    @property
    def exists(self) -> bool:
        """Whether the platform has been created."""
        return self.secret_directory.exists()

    @property
    def has_mailpit(self) -> bool:
        """Whether the demo has added its mail server to this platform."""
        return (self.path / "mailpit").exists()

    def create_secrets(self) -> None:
        """Create the secrets, or complete those of an earlier release."""
        from moodline_cli.secret_directory import ADVICE, complete_secret_directory, create_secret_directory
        from moodline_cli.terminal import print_notice

        self.backups.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.exists:
            self.secret_directory.chmod(0o700)  # a copy that was put back may have lost its mode
            complete_secret_directory(self.secret_directory)
            return
        if (self.path / "postgres").exists():
            raise MoodlineError(f"{self.path} has data but no secrets directory. Put it back; new keys cannot open it.")
        create_secret_directory(self.secret_directory, self.backups)
        print_notice(ADVICE.format(directory=self.secret_directory))

    def get_directory(self, name: str) -> Path:
        """Return a subdirectory, creating it if necessary."""
        (self.path / name).mkdir(mode=0o700, exist_ok=True)
        return self.path / name

    @property
    def passwords(self) -> dict[str, str]:
        """The contents of passwords.env."""
        if not self.exists:
            raise MoodlineError(
                f"There is no platform in {self.path}. Run `moodline up`, or set MOODLINE_DATABASE_URL."
            )
        return read_passwords(self.secret_directory)

    @property
    def ports(self) -> dict[str, int]:
        """Each part's port."""
        return DEFAULT_PORTS | read_json(self.path / "ports.json")

    def get_url(self, name: str) -> str:
        """Return the loopback URL of a part."""
        return f"{'https' if name == 'minio' else 'http'}://{LOOPBACK}:{self.ports[name]}"

    def claim_ports(self, part: str) -> None:
        """Keep the part's previous ports, which devices remember, or replace any that is in use."""
        for name in {part, f"{part}-monitor", f"{part}-smtp"}.intersection(DEFAULT_PORTS):
            if not is_port_free(self.ports[name]):
                write_json(self.path / "ports.json", self.ports | {name: find_free_port()})

    def get_environment(self, service: str | None = None) -> dict[str, str]:
        """Return the environment of service, or for None, that of the operator's commands with every secret."""
        passwords = self.passwords
        ports = self.ports
        owner = (service or "owner").upper()
        account = f"moodline_{service}" if service else "moodline"
        database = f"{account}:{passwords[f'{owner}_DATABASE_PASSWORD']}@{LOOPBACK}:{ports['postgres']}/postgres"
        values = {
            "DATABASE_URL": f"postgresql://{database}?sslmode=verify-full&sslrootcert={quote(str(self.ca_file))}",
            "REDIS_URL": f"rediss://:{passwords['REDIS_PASSWORD']}@{LOOPBACK}:{ports['redis']}/0",
            "CA_FILE": str(self.ca_file),
            "BACKUPS": str(self.backups),
            "PUBLIC_URL": self.chosen_settings.get("MOODLINE_PUBLIC_URL") or self.get_url("records"),
            "INGEST_URL": self.chosen_settings.get("MOODLINE_INGEST_URL") or self.get_url("ingest"),
        }
        for kind in SERVICES[service].keys if service else ("audio", "records", "audit"):
            values[f"{kind.upper()}_KEY_FILE"] = str(self.secret_directory / kind / "key")
        if not service or SERVICES[service].uses_store:
            values |= {
                "S3_URL": self.get_url("minio"),
                "S3_ACCESS_KEY": account,
                "S3_SECRET_KEY": passwords[f"{owner}_STORE_SECRET"],
            }
        if service:
            values |= {"HOST": LOOPBACK, "MONITOR_PORT": str(ports[f"{service}-monitor"])}
        if service == "mood" and self.has_mailpit:
            values["DEMO_SMTP_URL"] = f"smtp://{LOOPBACK}:{ports['mailpit-smtp']}"
        if service in ports:
            values["PORT"] = str(ports[service])
        if service in (None, "preprocessing"):
            values["BACKUP_RECIPIENT_FILE"] = str(self.secret_directory / "backup/recipient")
            values["ANNOTATION_RECIPIENT_FILE"] = str(self.secret_directory / "annotation-recipient/recipient")
        return {f"MOODLINE_{name}": value for name, value in values.items()} | ({} if service else passwords)


def use_platform() -> None:
    """Point this process at the platform in the environment, or else at the local one."""
    if not os.environ.get("MOODLINE_DATABASE_URL"):
        home = Home.from_environment()
        os.environ.update(home.chosen_settings | home.get_environment())
