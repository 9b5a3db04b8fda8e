"""An installation's secrets: one private directory, with a subdirectory for each secret that a service may mount."""

import re
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

from cryptography.fernet import Fernet
from pyrage import x25519

from moodline.domain.revocation_log import complete_revocation_log
from moodline.errors import MoodlineError
from moodline.files import write_atomically
from moodline_cli.certificates import generate_certificate_files
from moodline_cli.services import SERVICES

KEY_GENERATORS: dict[str, Callable[[], str]] = {
    "audio": lambda: str(x25519.Identity.generate()),
    "records": lambda: Fernet.generate_key().decode(),
    "audit": lambda: secrets.token_hex(32),
}
HOSTS = {"postgres": ["postgres"], "redis": ["redis"], "store": ["store"], "web": ["ingest", "records"]}
ADVICE = """Copy {directory} to somewhere safe, APART from the backups. Without its audio, records and audit keys and
backup.key, no backup can be read; with them and a backup, everything can. Then delete backup.key from this machine."""


def create_secret_directory(directory: Path, backups: Path, host: str = "localhost") -> None:
    """Generate all secrets in directory, and start the revocation log in backups."""
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?", host):
        raise MoodlineError(f"{host} is not a host. Give a name or an IPv4 address, without https:// or a port.")
    backup_key = x25519.Identity.generate()
    complete_revocation_log(backups, str(backup_key.to_public()))
    owners = ("OWNER", *map(str.upper, SERVICES))
    names = [
        "REDIS_PASSWORD",
        *(f"{owner}_{kind}" for owner in owners for kind in ("DATABASE_PASSWORD", "STORE_SECRET")),
    ]
    texts = {
        "passwords.env": "\n".join(f"{name}={secrets.token_hex(20)}" for name in names),
        **{f"{kind}/key": generate_key() for kind, generate_key in KEY_GENERATORS.items()},
        "backup.key": str(backup_key),
        "backup/recipient": str(backup_key.to_public()),
    }
    certificates = generate_certificate_files(HOSTS | {"proxy": [host]})
    temporary_directory = directory.with_name(f"{directory.name}.new")
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir(mode=0o700, parents=True)
    for name, content in [*((name, f"{text}\n".encode()) for name, text in texts.items()), *certificates]:
        write_secret(temporary_directory / name, content)
    complete_secret_directory(temporary_directory)
    temporary_directory.rename(directory)


def complete_secret_directory(directory: Path) -> None:
    """Add the secrets that an earlier release did not generate, without changing existing ones."""
    if not (directory / "annotation/key").exists():
        key = x25519.Identity.generate()
        write_secret(directory / "annotation-recipient/recipient", f"{key.to_public()}\n".encode())
        write_secret(directory / "annotation/key", f"{key}\n".encode())
    if not (directory / "proxy").exists():
        shutil.copytree(directory / "web", directory / "proxy")


def write_secret(path: Path, content: bytes) -> None:
    """Write a world-readable file, for containers that run as other users. The top directory restricts access."""
    if not path.parent.exists():
        path.parent.mkdir()
        path.parent.chmod(0o755)
    with write_atomically(path, 0o644) as file:
        file.write(content)
