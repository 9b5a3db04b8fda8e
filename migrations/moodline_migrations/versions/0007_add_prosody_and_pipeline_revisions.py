"""Store prosody and conditions, and name the pipeline revision of each result."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("measurements", sa.Column("prosody", JSONB))
    op.add_column("measurements", sa.Column("conditions", JSONB))
    for table in ("emotions", "mood_scores", "timelines"):
        op.add_column(table, sa.Column("revision", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("mood_scores", sa.Column("is_frozen", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.drop_constraint(op.f("emotions_pk"), "emotions")
    op.create_primary_key(op.f("emotions_pk"), "emotions", ["recording_id", "model_version", "revision"])
    op.create_index("mood_scores_frozen_ix", "mood_scores", ["recording_id"], postgresql_where=sa.text("is_frozen"))
    op.drop_index(op.f("mood_scores_recording_id_model_version_ix"), "mood_scores")
    op.create_index(
        op.f("mood_scores_recording_id_model_version_revision_ix"),
        "mood_scores",
        ["recording_id", "model_version", "revision"],
        unique=True,
        postgresql_where=sa.text("superseded_at IS NULL"),
    )
