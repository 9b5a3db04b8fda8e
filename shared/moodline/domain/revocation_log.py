"""The revocation log: what no restore may undo.

Each entry is an empty file in a directory beside the backups. An erased participant, a withdrawn consent and an
identifying clip are named by their random id. Anything else is named by a fingerprint of what was revoked and a
nonce, and is also a row of `revocations`, so a restore can tell which entries are newer than its backup.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID, uuid4

from sqlalchemy import insert, select, union
from sqlalchemy.orm import Session

from moodline.db.models import Clip, Consent, Erasure, Revocation, Task, Verdict
from moodline.errors import MoodlineError
from moodline.infra.jobs.scheduling import Priority, enqueue_job

ENTRY_NAME = re.compile(r"[0-9a-f]{32}\.[0-9a-f]{32}|[0-9a-f-]{36}")
SUPERSEDED_MARKER = "superseded"


def get_log_directory(backups: Path) -> Path:
    """Return the log's directory within the backup directory."""
    return backups / "erasures"


def compute_fingerprint(*parts: object) -> str:
    """Return the name of one revocable thing, such as ("role", account id, role), which reveals none of its parts."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:32]


def record_revocation(db: Session, *parts: object) -> None:
    """Log that the thing with these fingerprint parts was revoked, once this transaction commits."""
    name = f"{compute_fingerprint(*parts)}.{uuid4().hex}"
    db.execute(insert(Revocation).values(name=name))
    schedule_log_entry(db, name)


def record_spent_secrets(db: Session, digests: Iterable[str | None]) -> None:
    """Log that the tokens, codes or passwords with these stored digests no longer work."""
    for digest in filter(None, digests):
        record_revocation(db, "secret", digest)


def schedule_log_entry(db: Session, name: UUID | str) -> None:
    """Have the preprocessing service, which alone can reach the directory, write an entry."""
    enqueue_job(db, Task.WRITE_REVOCATION, priority=Priority.FIRST, inputs={"id": str(name)})


def list_entry_names(db: Session) -> list[str]:
    """Return the name of every entry that the database implies."""
    ended_ids = union(
        select(Erasure.participant_id),
        select(Consent.id).where(Consent.withdrawn_at.is_not(None)),
        select(Clip.id).filter_by(verdict=Verdict.IDENTIFYING),
    )
    return [*map(str, db.scalars(ended_ids)), *db.scalars(select(Revocation.name))]


def has_revocation_log(backups: Path, recipient: str) -> bool:
    """Return whether the log exists and is marked as belonging to the backup key `recipient`."""
    return (get_log_directory(backups) / recipient).exists()


def complete_revocation_log(backups: Path, recipient: str, names: Iterable[str] = ()) -> None:
    """Add the missing ones of names, which must be every entry, and mark the directory as recipient's log."""
    directory = get_log_directory(backups)
    directory.mkdir(parents=True, exist_ok=True)
    write_entries(backups, set(names) - {path.name for path in directory.iterdir()})
    if not has_revocation_log(backups, recipient):  # it may belong to another user, and then cannot be touched
        (directory / recipient).touch()


def write_entries(backups: Path, names: Iterable[str]) -> None:
    """Write entries durably. Raise MoodlineError for a name that is not an entry's."""
    directory = get_log_directory(backups)
    directory.mkdir(exist_ok=True)
    for name in names:
        if not ENTRY_NAME.fullmatch(name):
            raise MoodlineError("The name of a revocation log entry must be a UUID, or a fingerprint and a nonce.")
        if not (directory / name).exists():
            (directory / name).touch()
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_revocation_log(backups: Path) -> dict[str, datetime]:
    """Return when each file was written, by its name."""
    return {
        path.name: datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in get_log_directory(backups).glob("*")
    }
