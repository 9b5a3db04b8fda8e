"""Reads and writes one backup: a directory of age files, all encrypted to the backup key."""

import hashlib
import io
import json
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyrage
from pyrage import x25519

from moodline.encryption import DecryptionError, decrypt_stream, encrypt_stream
from moodline.errors import MoodlineError
from moodline.infra.storage.streams import open_pipe

MANIFEST = "manifest.json"
CHECKSUMS = "checksums.json"
FORMAT = 1


class DamagedEntryError(MoodlineError):
    """A file of a backup is missing, unreadable or altered."""


def list_backups(directory: Path) -> list[Path]:
    """Return the backups in directory, oldest first."""
    return sorted(directory.glob("[0-9]*Z"))


def compute_checksum(path: Path) -> str:
    """Return the file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_checksums(backup: Path) -> dict[str, str]:
    """Return the SHA-256 of each object's encrypted file, by name; empty if the backup has no readable list."""
    with suppress(OSError, ValueError):
        return dict(json.loads((backup / CHECKSUMS).read_bytes()))
    return {}


def read_recipient(backup: Path) -> str | None:
    """Return the age recipient that backup is encrypted to, or None if it is not recorded."""
    with suppress(OSError, ValueError):
        return (backup / "recipient").read_text()
    return None


def write_entry(directory: Path, name: str, plaintext: BinaryIO, recipient: str) -> None:
    """Encrypt plaintext to recipient, as the entry `name` of the backup in directory."""
    path = directory / f"{name}.age"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as target:
        encrypt_stream(plaintext, target, recipient)


@dataclass(frozen=True)
class Archive:
    """A backup, and the key that decrypts it."""

    directory: Path
    key: x25519.Identity

    @classmethod
    def from_key_file(cls, directory: Path, key_file: Path) -> Archive:
        """Return the backup in directory. Raise MoodlineError if key_file holds no age identity."""
        lines = [line for line in key_file.read_text().splitlines() if line.startswith("AGE-SECRET-KEY")]
        try:
            return cls(directory, x25519.Identity.from_str("".join(lines[:1])))
        except pyrage.IdentityError:
            raise MoodlineError(f"{key_file} does not hold an age identity.") from None

    def read_manifest(self) -> dict[str, Any]:
        """Return the manifest. Raise MoodlineError if its format is not supported."""
        content = io.BytesIO()
        self.copy_entry(MANIFEST, content)
        manifest: dict[str, Any] = json.loads(content.getvalue())
        if manifest["format"] != FORMAT:
            raise MoodlineError("A later version of Moodline made this backup.")
        return manifest

    def copy_entry(self, name: str, target: BinaryIO) -> None:
        """Decrypt an entry into target. Raise DamagedEntryError if that fails."""
        try:
            with (self.directory / f"{name}.age").open("rb") as ciphertext:
                if decrypt_stream(ciphertext, target, self.key):
                    return
        except FileNotFoundError:
            raise DamagedEntryError(f"{self.directory} lacks {name}.age, so it is not a complete backup.") from None
        except DecryptionError:
            raise DamagedEntryError(
                f"This key does not open {name}.age in {self.directory}, or it is damaged."
            ) from None
        except OSError as error:
            raise DamagedEntryError(f"{name}.age in {self.directory} cannot be read: {error.strerror}.") from None
        raise DamagedEntryError(f"{name}.age in {self.directory} is damaged.")

    def open_entry(self, name: str) -> AbstractContextManager[io.BufferedReader]:
        """Return a context manager for a stream of the entry's plaintext."""
        return open_pipe(lambda target: self.copy_entry(name, target))

    def check_entry(self, name: str, expected_sha256: str | None = None) -> None:
        """Decrypt an entry. Raise DamagedEntry if that fails, or if its SHA-256 is not expected_sha256."""
        with self.open_entry(name) as plaintext:
            sha256 = hashlib.file_digest(plaintext, "sha256").hexdigest()
        if expected_sha256 not in (None, sha256):
            raise DamagedEntryError(f"{name}.age in {self.directory} is not the recording that the device sent.")

    def verify_tables(self) -> dict[str, Any]:
        """Return the manifest, or raise DamagedEntry for the first table that cannot be read."""
        manifest = self.read_manifest()
        for table in manifest["tables"]:
            self.check_entry(f"tables/{table}.csv")
        return manifest

    def list_siblings(self, *directories: Path) -> list[Archive]:
        """Return the other backups beside this one or in directories, newest first."""
        paths = {
            path.resolve() for directory in (self.directory.parent, *directories) for path in list_backups(directory)
        }
        return [Archive(path, self.key) for path in sorted(paths - {self.directory.resolve()}, reverse=True)]

    def find_damaged_objects(self, manifest: dict[str, Any]) -> list[str]:
        """Return a sentence for each object that cannot be read or does not match its receipt."""
        problems = []
        for name, sha256 in manifest["objects"].items():
            try:
                self.check_entry(f"objects/{name}", sha256)
            except DamagedEntryError as error:
                problems.append(str(error))
        return problems
