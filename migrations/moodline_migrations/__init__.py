"""Alembic migrations. From a checkout, `alembic revision --autogenerate -m MESSAGE` drafts the next one.

The previous release keeps running while a migration is applied, so it may add but not remove.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.orm import Session

from moodline.errors import MoodlineError


def build_config() -> Config:
    """Return the Alembic configuration of this package."""
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent))
    return config


def _is_latest(revision: str | None) -> bool:
    revisions = [script.revision for script in ScriptDirectory.from_config(build_config()).walk_revisions()]
    if revision not in (None, "head", *revisions):
        raise MoodlineError(
            f"Schema {revision} is from a later Moodline. This one knows up to {revisions[0]}: upgrade it."
        )
    return revision == revisions[0]


def is_current(db: Session) -> bool:
    """Return whether the schema is the latest. Raise MoodlineError if it is from a later release."""
    return _is_latest(MigrationContext.configure(db.connection()).get_current_revision())


def upgrade(db: Session, revision: str = "head") -> None:
    """Migrate to revision within the caller's transaction."""
    _is_latest(revision)
    if not is_current(db):
        config = build_config()
        config.attributes["db"] = db
        command.upgrade(config, revision)
