"""Record backups and waiting times."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "backups",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("backups_pk")),
    )
    op.add_column("jobs", sa.Column("first_due_at", sa.DateTime(timezone=True), nullable=True))
    op.create_index(
        op.f("recordings_state_received_at_id_ix"),
        "recordings",
        ["state", "received_at", "id"],
        unique=False,
        postgresql_where=sa.text("state IN ('failed', 'unscored')"),
    )
