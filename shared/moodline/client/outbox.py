"""A device's queue of recordings, each encrypted once and kept until its receipt is verified."""

import hashlib
import hmac
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from uuid import UUID

from moodline.encryption import encrypt_stream
from moodline.errors import MoodlineError
from moodline.files import read_json, write_atomically, write_json

QUEUED = "queued"
SENT = "sent"
REFUSED = "refused"


@dataclass
class OutboxEntry:
    """A queued recording. Its fields are the keys of its stored JSON file."""

    id: str
    started_at: str
    kind: str
    sha256: str
    recipient: str
    source: str
    source_sha256: str
    delete_source: bool
    upload_path: str | None = None
    message: str | None = None
    sent_sha256: str | None = None
    """The digest of an earlier upload of it, which the platform holds unless a restore has lost it."""


def compute_sha256(path: Path) -> str:
    """Return the file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Outbox:
    """A directory of encrypted recordings, with a subdirectory of entries for each state."""

    directory: Path

    def get_ciphertext_path(self, entry: OutboxEntry) -> Path:
        """Return the path of the entry's age file."""
        return self.directory / f"{entry.id}.age"

    def list_entries(self, state: str) -> list[OutboxEntry]:
        """Return the entries in state, by start time."""
        entries = (OutboxEntry(**read_json(path)) for path in (self.directory / state).glob("*.json"))
        return sorted(entries, key=lambda entry: datetime.fromisoformat(entry.started_at))

    def get_state(self, id: str) -> str | None:
        """Return the state of the entry with this id, or None."""
        return next((state for state in (SENT, QUEUED, REFUSED) if self._get_entry_path(state, id).exists()), None)

    def add_recording(
        self, source: Path, file_time: datetime, started_at: datetime, kind: str, recipient: str, delete_source: bool
    ) -> OutboxEntry:
        """Queue source. The same content with the same file_time keeps its id, or it would count twice."""
        source_sha256 = compute_sha256(source)
        call_key = f"{source_sha256} {file_time.timestamp()}"
        id = str(UUID(bytes=hmac.digest(recipient.encode(), call_key.encode(), "sha256")[:16], version=4))
        sent_sha256 = None
        state = self.get_state(id)
        if state:
            entry = OutboxEntry(**read_json(self._get_entry_path(state, id)))
            if entry.kind != kind and state != REFUSED:
                raise MoodlineError(f"{source} is {state} already as {entry.kind}. A clinician can correct its kind.")
            if state != SENT:
                entry.kind = kind
                entry.source = str(source.resolve())
                entry.delete_source = delete_source
                self.move_entry(entry, state)
                return entry
            sent_sha256 = entry.sha256
        ciphertext_path = self.directory / f"{id}.age"
        with source.open("rb") as plaintext, write_atomically(ciphertext_path) as target:
            encrypt_stream(plaintext, target, recipient)
        entry = OutboxEntry(
            id=id,
            started_at=started_at.isoformat(),
            kind=kind,
            sha256=compute_sha256(ciphertext_path),
            recipient=recipient,
            source=str(source.resolve()),
            source_sha256=source_sha256,
            delete_source=delete_source,
            sent_sha256=sent_sha256,
        )
        self.move_entry(entry, QUEUED)
        return entry

    def move_entry(self, entry: OutboxEntry, state: str) -> None:
        """Store entry in state. Once it is sent, delete its ciphertext and, if requested, its source."""
        (self.directory / state).mkdir(mode=0o700, exist_ok=True)
        write_json(self._get_entry_path(state, entry.id), asdict(entry))
        for other in {QUEUED, SENT, REFUSED} - {state}:
            self._get_entry_path(other, entry.id).unlink(missing_ok=True)
        if state == SENT:
            self.get_ciphertext_path(entry).unlink(missing_ok=True)
            source = Path(entry.source)
            # A recorder may have reused the name, or appended to the file.
            if entry.delete_source and source.is_file() and compute_sha256(source) == entry.source_sha256:
                source.unlink()

    def _get_entry_path(self, state: str, id: str) -> Path:
        return self.directory / state / f"{id}.json"
