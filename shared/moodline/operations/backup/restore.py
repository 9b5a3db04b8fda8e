"""Fills an empty platform from a backup."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import delete, func, inspect, select, text, update
from sqlalchemy.orm import Session

from moodline.db.models import Clip, Job, KeptFeatures, Participant, Recording, RegisteredModel, Task
from moodline.db.models.jobs import STAGES
from moodline.domain.clips import schedule_clip_release
from moodline.errors import MoodlineError
from moodline.infra.storage import object_store
from moodline.operations.backup.archive import Archive, DamagedEntryError
from moodline.operations.backup.create import build_copy_statement
from moodline.progress import Progress, ignore_progress

Migrate = Callable[[Session, str], None]


def restore_tables(db: Session, archive: Archive, manifest: dict[str, Any], migrate: Migrate) -> None:
    """Load the tables at the backup's schema, then migrate them. Raise MoodlineError unless db is empty."""
    existing = inspect(db.connection()).get_table_names()
    if "participants" in existing and db.scalar(select(Participant.id).limit(1)):
        raise MoodlineError("The platform has participants. Restore only into an empty one.")
    quote = db.connection().dialect.identifier_preparer.quote_identifier
    for table in {*manifest["tables"], *Participant.metadata.tables, "alembic_version"}.intersection(existing):
        db.execute(text(f"DROP TABLE {quote(table)} CASCADE"))
    migrate(db, manifest["revision"])
    cursor = db.connection().connection.cursor()
    for table, columns in manifest["tables"].items():
        with archive.open_entry(f"tables/{table}.csv") as rows:
            cursor.copy_expert(build_copy_statement(table, columns, "FROM STDIN"), rows)
        for column in columns:
            sequence = db.scalar(select(func.pg_get_serial_sequence(table, column)))
            if sequence:
                db.execute(text(f"SELECT setval(:name, max({quote(column)})) FROM {quote(table)}"), {"name": sequence})
    migrate(db, "head")
    # Intermediate results are not backed up, so recordings in the pipeline restart at its first stage.
    db.execute(
        update(Job)
        .where(Job.task.in_(STAGES))
        .values(task=Task.PREPARE, queue=Task.PREPARE.queue, inputs=None, attempts=0)
    )
    # Clip audio is not backed up, so that no backup holds an identifying clip. It is cut again.
    db.execute(update(Clip).values(object_name=None))
    schedule_clip_release(db, Clip.withheld.is_(None))


def restore_objects(db: Session, archives: Sequence[Archive], progress: Progress = ignore_progress) -> list[str]:
    """Store each object from the first of archives that has it intact. Return a description of each that none has."""
    recordings = select(Recording.object_name, Recording.sha256, Recording.id).where(Recording.object_name.is_not(None))
    objects: list[tuple[str | None, str | None, str]] = [
        (name, sha256, f"the audio of recording {id}") for name, sha256, id in db.execute(recordings)
    ]
    objects += [
        (row.object_name, None, f"features of recording {row.recording_id}") for row in db.scalars(select(KeptFeatures))
    ]
    objects += [(row.object_name, None, f"emotion model {row.version}") for row in db.scalars(select(RegisteredModel))]
    lost = []
    for count, (name, sha256, description) in enumerate(objects, 1):
        if not any(_restore_object(archive, str(name), sha256) for archive in archives):
            db.execute(update(Recording).filter_by(object_name=name).values(object_name=None))
            db.execute(delete(KeptFeatures).filter_by(object_name=name))
            lost.append(f"{description} ({name})")
        progress("Restoring objects", count, len(objects))
    return lost


def _restore_object(archive: Archive, name: str, sha256: str | None) -> bool:
    try:
        archive.check_entry(f"objects/{name}", sha256)
    except DamagedEntryError:
        return False
    with archive.open_entry(f"objects/{name}") as content:
        object_store.put_object(name, content)
    return True
