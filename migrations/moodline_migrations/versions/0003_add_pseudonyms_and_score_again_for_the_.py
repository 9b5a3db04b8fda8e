"""Add pseudonyms and score again for the charts."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "participants", sa.Column("pseudonym", sa.Uuid(), server_default=sa.text("gen_random_uuid()"), nullable=False)
    )
    op.create_index(op.f("recordings_started_at_ix"), "recordings", ["started_at"], unique=False)
    # Scores gain their error and the usual range.
    op.execute(
        "INSERT INTO jobs (task, queue, priority, due_at, attempts, participant_id) "
        "SELECT 'mood.score', 'mood', 1000000, now(), 0, participant_id FROM timelines"
    )
