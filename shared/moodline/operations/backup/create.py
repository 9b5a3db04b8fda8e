"""Backs up a consistent snapshot of a running platform."""

import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import select, text
from sqlalchemy.orm import Session

from moodline.db.engine import get_engine, open_transaction
from moodline.db.models import Backup, Base, KeptFeatures, Participant, Recording, RegisteredModel, get_utc_now
from moodline.domain.revocation_log import (
    complete_revocation_log,
    has_revocation_log,
    list_entry_names,
    record_revocation,
)
from moodline.errors import MoodlineError
from moodline.infra.storage import object_store
from moodline.infra.storage.streams import open_chunk_reader, open_pipe
from moodline.operations.backup.archive import (
    CHECKSUMS,
    FORMAT,
    MANIFEST,
    compute_checksum,
    list_backups,
    read_checksums,
    read_recipient,
    write_entry,
)
from moodline.progress import Progress, ignore_progress

NAME_FORMAT = "%Y-%m-%dT%H%M%S.%fZ"
TRANSIENT_TABLES = {"attempts", "sign_ins", "uploads"}


def create_backup(
    directory: Path, recipient: str, retention: timedelta, progress: Progress = ignore_progress
) -> tuple[Path, list[str]]:
    """Write a backup into directory. Return its path, and the objects that were missing or damaged.

    Backups older than retention are deleted only after a backup with no such object.
    """
    with FileLock(directory / "lock", mode=0o666):
        work_directory = directory / "unfinished"
        name = get_utc_now().strftime(NAME_FORMAT)
        shutil.rmtree(work_directory, ignore_errors=True)
        try:
            missing_names = _write_backup(work_directory, name, recipient, progress)
            work_directory.rename(directory / name)
        finally:
            shutil.rmtree(work_directory, ignore_errors=True)
        with open_transaction() as db:  # An object that was erased or expired during the backup is not lost.
            lost_names = sorted(_list_objects(db).keys() & missing_names)
            db.add_all([] if lost_names else [Backup(name=name)])
            has_participants = db.scalar(
                select(Participant.id).limit(1)
            )  # An empty platform may be waiting for a restore.
        # The scheduled backup runs as the directory's owner, and must be able to delete this one.
        if os.geteuid() == 0:
            for path in (directory / name, *(directory / name).rglob("*")):
                os.chown(path, directory.stat().st_uid, directory.stat().st_gid)
        if has_participants and not lost_names:
            _delete_backups_before(directory, min(name, (get_utc_now() - retention).strftime(NAME_FORMAT)))
    return directory / name, lost_names


def _delete_backups_before(directory: Path, oldest_name: str) -> None:
    for backup in list_backups(directory):
        if backup.name < oldest_name:
            shutil.rmtree(backup)


def _write_backup(work_directory: Path, name: str, recipient: str, progress: Progress) -> set[str]:
    """Write a whole backup into work, and return the objects that it could not get."""
    backups = work_directory.parent
    with open_transaction() as db:  # A revocation log without this entry is older than the backup.
        record_revocation(db, "backup", name)
    manifest = _copy_tables(work_directory, recipient)
    if has_revocation_log(backups, recipient):
        with open_transaction() as db:
            complete_revocation_log(backups, recipient, list_entry_names(db))
    earlier_backups = [backup for backup in reversed(list_backups(backups)) if read_recipient(backup) == recipient]
    source = _ObjectSource(work_directory, recipient, earlier_backups)
    expected: dict[str, str | None] = manifest["objects"]
    checksums = {}
    for count, (object_name, sha256) in enumerate(expected.items(), 1):
        checksum = source.add_object(object_name, sha256)
        if checksum:
            checksums[object_name] = checksum
        progress("Copying objects", count, len(expected))
    manifest["objects"] = {object_name: expected[object_name] for object_name in checksums}
    write_entry(work_directory, MANIFEST, io.BytesIO(json.dumps(manifest).encode()), recipient)
    (work_directory / CHECKSUMS).write_text(json.dumps(checksums))
    (work_directory / "recipient").write_text(recipient)
    os.sync()
    return expected.keys() - checksums.keys()


class _ObjectSource:
    """Takes each object from the latest backup if its checksum holds there, and otherwise from the store."""

    def __init__(self, work_directory: Path, recipient: str, earlier_backups: list[Path]) -> None:
        self.work_directory = work_directory
        self.recipient = recipient
        self.earlier_backups = earlier_backups
        self.get_checksums = lru_cache(maxsize=2)(read_checksums)

    def add_object(self, name: str, sha256: str | None) -> str | None:
        """Return the checksum of the object's file in work, or None if no intact copy exists."""
        target = self.work_directory / f"objects/{name}.age"
        for backup in self.earlier_backups[:1]:
            checksum = self._link_intact_copy(backup, name, must_have_checksum=True)
            if checksum:
                return checksum
        if _copy_object(self.work_directory, name, sha256, self.recipient):
            return compute_checksum(target)
        # The store has lost it. An older copy, even one that cannot be checked, is better than none.
        links = (self._link_intact_copy(backup, name, must_have_checksum=False) for backup in self.earlier_backups)
        return next(filter(None, links), None)

    def _link_intact_copy(self, backup: Path, name: str, *, must_have_checksum: bool) -> str | None:
        source = backup / f"objects/{name}.age"
        target = self.work_directory / f"objects/{name}.age"
        expected = self.get_checksums(backup).get(name)
        if must_have_checksum and not expected:
            return None
        with suppress(OSError):
            checksum = compute_checksum(source)
            if expected in (None, checksum):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.hardlink_to(source)
                return checksum
        return None


def _list_objects(db: Session) -> dict[str, str | None]:
    other_names = (name for table in (KeptFeatures, RegisteredModel) for name in db.scalars(select(table.object_name)))
    recordings = db.execute(select(Recording.object_name, Recording.sha256))
    return dict.fromkeys(other_names) | {name: sha256 for name, sha256 in recordings if name}


def _copy_tables(work_directory: Path, recipient: str) -> dict[str, Any]:
    """Copy all tables from one snapshot, and return the manifest.

    An object is durable before its row is, so the snapshot names every object that must be copied.
    """
    tables = {
        table.name: [column.name for column in table.columns]
        for table in Base.metadata.sorted_tables
        if table.name not in TRANSIENT_TABLES
    }
    with Session(get_engine().execution_options(isolation_level="REPEATABLE READ")) as db:
        revision = db.scalar(text("SELECT version_num FROM alembic_version"))
        cursor = db.connection().connection.cursor()
        for table, columns in tables.items():
            with open_pipe(partial(cursor.copy_expert, build_copy_statement(table, columns, "TO STDOUT"))) as rows:
                write_entry(work_directory, f"tables/{table}.csv", rows, recipient)
        return {"format": FORMAT, "revision": revision, "tables": tables, "objects": _list_objects(db)}


def build_copy_statement(table: str, columns: list[str], direction: str) -> str:
    """Return a CSV COPY statement. direction is "TO STDOUT" or "FROM STDIN"."""
    quote = get_engine().dialect.identifier_preparer.quote_identifier
    return f"COPY {quote(table)} ({', '.join(map(quote, columns))}) {direction} (FORMAT csv, HEADER)"


def _copy_object(work_directory: Path, name: str, sha256: str | None, recipient: str) -> bool:
    digest = hashlib.sha256()
    failures = []

    def read_chunks() -> Iterator[bytes]:
        try:
            for chunk in object_store.read_object(name):
                digest.update(chunk)
                yield chunk
        except MoodlineError as error:  # pyrage would pass it on only as an OSError
            failures.append(error)

    write_entry(work_directory, f"objects/{name}", open_chunk_reader(read_chunks()), recipient)
    if failures and not isinstance(failures[0], object_store.MissingObjectError):
        raise failures[0]
    if failures or sha256 not in (None, digest.hexdigest()):
        (work_directory / f"objects/{name}.age").unlink()
        return False
    return True
