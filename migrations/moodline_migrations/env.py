"""Runs migrations in the caller's session, or in a new one under the `alembic` command."""

from contextlib import nullcontext

from alembic import context

from moodline.db.engine import acquire_advisory_lock, open_transaction
from moodline.db.models import Base

caller_session = context.config.attributes.get("db")
with nullcontext(caller_session) if caller_session else open_transaction() as db:
    acquire_advisory_lock(db, "migrations")
    context.configure(connection=db.connection(), target_metadata=Base.metadata)
    context.run_migrations()
