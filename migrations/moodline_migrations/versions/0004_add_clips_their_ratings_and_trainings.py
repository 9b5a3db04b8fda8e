"""Add clips, their ratings and trainings."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "clip_counts",
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("released", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("clip_counts_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("participant_id", name=op.f("clip_counts_pk")),
    )
    op.create_table(
        "emotion_trainings",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("requested_by", sa.Uuid(), nullable=False),
        sa.Column("request", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column(
            "state",
            sa.Enum("training", "trained", "failed", name="training", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("comparison", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.ForeignKeyConstraint(
            ["model_version"], ["emotion_models.version"], name=op.f("emotion_trainings_model_version_fk")
        ),
        sa.ForeignKeyConstraint(["requested_by"], ["accounts.id"], name=op.f("emotion_trainings_requested_by_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("emotion_trainings_pk")),
    )
    op.create_table(
        "clips",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("recording_id", sa.Uuid(), nullable=False),
        sa.Column("start_s", sa.Double(), nullable=False),
        sa.Column("end_s", sa.Double(), nullable=False),
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("ratings_wanted", sa.Integer(), nullable=False),
        sa.Column("object_name", sa.Text(), nullable=True),
        sa.Column("released_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "withheld",
            sa.Enum("switched_off", "quota", "no_consent", "audio_gone", name="withheld", native_enum=False, length=40),
            nullable=True,
        ),
        sa.Column(
            "verdict",
            sa.Enum(
                "accepted",
                "noise",
                "little_speech",
                "off_phone",
                "emotion_changes",
                "identifying",
                name="verdict",
                native_enum=False,
                length=40,
            ),
            nullable=True,
        ),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("clips_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name=op.f("clips_recording_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("clips_pk")),
    )
    op.create_index(op.f("clips_participant_id_ix"), "clips", ["participant_id"], unique=False)
    op.create_index(op.f("clips_recording_id_start_s_ix"), "clips", ["recording_id", "start_s"], unique=True)
    op.create_table(
        "assignments",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("clip_id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column(
            "purpose",
            sa.Enum("inspect", "warm_up", "rate", name="purpose", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("assigned_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("done_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("activation", sa.Integer(), nullable=True),
        sa.Column("valence", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("assignments_account_id_fk")),
        sa.ForeignKeyConstraint(["clip_id"], ["clips.id"], name=op.f("assignments_clip_id_fk"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("assignments_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("assignments_pk")),
    )
    op.create_index(op.f("assignments_account_id_position_ix"), "assignments", ["account_id", "position"], unique=False)
    op.create_index(op.f("assignments_clip_id_ix"), "assignments", ["clip_id"], unique=False)
    op.create_index(op.f("assignments_participant_id_ix"), "assignments", ["participant_id"], unique=False)
