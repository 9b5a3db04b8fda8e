"""Create the first tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("roles", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("disabled_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("oidc_subject", sa.Text(), nullable=True),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("sealed_totp_secret", sa.Text(), nullable=True),
        sa.Column("totp_step", sa.Integer(), nullable=True),
        sa.Column("recovery_digests", sa.ARRAY(sa.Text()), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("accounts_pk")),
        sa.UniqueConstraint("name", name=op.f("accounts_name_uq")),
        sa.UniqueConstraint("oidc_subject", name=op.f("accounts_oidc_subject_uq")),
    )
    op.create_table(
        "attempts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("attempts_pk")),
    )
    op.create_index(op.f("attempts_until_ix"), "attempts", ["until"], unique=False)
    op.create_table(
        "audit_events",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=True),
        sa.Column("device_id", sa.Uuid(), nullable=True),
        sa.Column("participant_id", sa.Uuid(), nullable=True),
        sa.Column("object_id", sa.Text(), nullable=True),
        sa.Column("client", sa.Text(), nullable=True),
        sa.Column("mac", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("audit_events_pk")),
    )
    op.create_index(op.f("audit_events_participant_id_id_ix"), "audit_events", ["participant_id", "id"], unique=False)
    op.create_table(
        "erasures",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("report", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("erasures_pk")),
    )
    op.create_table(
        "participants",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("sealed_name", sa.Text(), nullable=True),
        sa.Column("sealed_record_number", sa.Text(), nullable=True),
        sa.Column("time_zone", sa.Text(), nullable=True),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("participants_pk")),
        sa.UniqueConstraint("code", name=op.f("participants_code_uq")),
    )
    op.create_index("participants_lower_code_ix", "participants", [sa.literal_column("lower(code)")], unique=True)
    op.create_table(
        "alerts",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("direction", sa.Text(), nullable=True),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("occurred_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("evidence", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("urgent", sa.Boolean(), nullable=False),
        sa.Column("shadow", sa.Boolean(), nullable=False),
        sa.Column("from_history", sa.Boolean(), nullable=False),
        sa.Column(
            "status",
            sa.Enum(
                "open", "acknowledged", "dismissed", "cleared", "past", name="alertstatus", native_enum=False, length=40
            ),
            nullable=False,
        ),
        sa.Column("raised_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("handled_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("handled_by", sa.Uuid(), nullable=True),
        sa.Column("sealed_note", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["handled_by"], ["accounts.id"], name=op.f("alerts_handled_by_fk")),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("alerts_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("alerts_pk")),
    )
    op.create_index(op.f("alerts_participant_id_ix"), "alerts", ["participant_id"], unique=False)
    op.create_index(op.f("alerts_status_raised_at_id_ix"), "alerts", ["status", "raised_at", "id"], unique=False)
    op.create_table(
        "api_tokens",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("roles", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("api_tokens_account_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("api_tokens_pk")),
        sa.UniqueConstraint("digest", name=op.f("api_tokens_digest_uq")),
    )
    op.create_table(
        "assessments",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("hamd", sa.Integer(), nullable=True),
        sa.Column("ymrs", sa.Integer(), nullable=True),
        sa.Column("hamd_items", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("ymrs_items", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("sealed_note", sa.Text(), nullable=True),
        sa.Column("author_id", sa.Uuid(), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.Column("entered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("superseded_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("recording_id", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(["author_id"], ["accounts.id"], name=op.f("assessments_author_id_fk")),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("assessments_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", "version", name=op.f("assessments_pk")),
    )
    op.create_index(
        op.f("assessments_participant_id_date_ix"),
        "assessments",
        ["participant_id", "date"],
        unique=True,
        postgresql_where=sa.text("superseded_at IS NULL"),
    )
    op.create_index(op.f("assessments_participant_id_ix"), "assessments", ["participant_id"], unique=False)
    op.create_table(
        "care_team_members",
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("care_team_members_account_id_fk")),
        sa.ForeignKeyConstraint(
            ["participant_id"],
            ["participants.id"],
            name=op.f("care_team_members_participant_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("participant_id", "account_id", name=op.f("care_team_members_pk")),
    )
    op.create_index(op.f("care_team_members_account_id_ix"), "care_team_members", ["account_id"], unique=False)
    op.create_table(
        "consents",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column(
            "scope",
            sa.Enum(
                "assessment_calls",
                "personal_calls",
                "annotation",
                "research",
                name="scope",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("granted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("withdrawn_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("consents_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("consents_pk")),
    )
    op.create_index(op.f("consents_participant_id_ix"), "consents", ["participant_id"], unique=False)
    op.create_index(
        op.f("consents_participant_id_scope_ix"),
        "consents",
        ["participant_id", "scope"],
        unique=True,
        postgresql_where=sa.text("withdrawn_at IS NULL"),
    )
    op.create_table(
        "devices",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("token_digest", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("channel", sa.Integer(), nullable=True),
        sa.Column("enrolled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_heartbeat_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("clock_error_s", sa.Double(), nullable=True),
        sa.Column("queued_recordings", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("devices_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("devices_pk")),
        sa.UniqueConstraint("token_digest", name=op.f("devices_token_digest_uq")),
    )
    op.create_index(op.f("devices_participant_id_ix"), "devices", ["participant_id"], unique=False)
    op.create_table(
        "emergency_accesses",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("sealed_reason", sa.Text(), nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("reviewed_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("emergency_accesses_account_id_fk")),
        sa.ForeignKeyConstraint(
            ["participant_id"],
            ["participants.id"],
            name=op.f("emergency_accesses_participant_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("emergency_accesses_pk")),
    )
    op.create_index(
        op.f("emergency_accesses_participant_id_ix"), "emergency_accesses", ["participant_id"], unique=False
    )
    op.create_table(
        "emotion_models",
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("card", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("object_name", sa.Text(), nullable=False),
        sa.Column("registered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("registered_by", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(["registered_by"], ["accounts.id"], name=op.f("emotion_models_registered_by_fk")),
        sa.PrimaryKeyConstraint("version", name=op.f("emotion_models_pk")),
    )
    op.create_table(
        "enrolment_codes",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("enrolment_codes_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("enrolment_codes_pk")),
    )
    op.create_index(op.f("enrolment_codes_participant_id_ix"), "enrolment_codes", ["participant_id"], unique=False)
    op.create_table(
        "invitations",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("invitations_account_id_fk")),
        sa.PrimaryKeyConstraint("digest", name=op.f("invitations_pk")),
    )
    op.create_table(
        "participant_keys",
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("sealed_identity", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("participant_keys_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("participant_id", name=op.f("participant_keys_pk")),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("used_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("sign_ins_account_id_fk")),
        sa.PrimaryKeyConstraint("digest", name=op.f("sign_ins_pk")),
    )
    op.create_table(
        "speech_alert_switches",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("shown", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("tally", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("speech_alert_switches_account_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("speech_alert_switches_pk")),
    )
    op.create_table(
        "model_activations",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("activated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("activated_by", sa.Uuid(), nullable=True),
        sa.Column("rolled_back_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["activated_by"], ["accounts.id"], name=op.f("model_activations_activated_by_fk")),
        sa.ForeignKeyConstraint(
            ["model_version"], ["emotion_models.version"], name=op.f("model_activations_model_version_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("model_activations_pk")),
    )
    op.create_table(
        "mood_models",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("requested_by", sa.Uuid(), nullable=False),
        sa.Column("published_systems", sa.Boolean(), nullable=False),
        sa.Column(
            "state",
            sa.Enum("training", "trained", "failed", name="training", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("emotion_model_version", sa.Text(), nullable=True),
        sa.Column("label_rule", sa.Text(), nullable=True),
        sa.Column("participant_ids", sa.ARRAY(sa.Uuid()), nullable=True),
        sa.Column("parameters", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("results", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("report", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["emotion_model_version"], ["emotion_models.version"], name=op.f("mood_models_emotion_model_version_fk")
        ),
        sa.ForeignKeyConstraint(["requested_by"], ["accounts.id"], name=op.f("mood_models_requested_by_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("mood_models_pk")),
    )
    op.create_table(
        "recordings",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("device_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Enum("assessment", "personal", name="kind", native_enum=False, length=40), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("utc_offset_s", sa.Integer(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("clock_error_s", sa.Double(), nullable=True),
        sa.Column("time_suspect", sa.Boolean(), nullable=False),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("object_name", sa.Text(), nullable=True),
        sa.Column(
            "state",
            sa.Enum(
                "received",
                "prepared",
                "measured",
                "analysed",
                "scored",
                "unscored",
                "failed",
                name="state",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"], ["devices.id"], name=op.f("recordings_device_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("recordings_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("recordings_pk")),
    )
    op.create_index(
        op.f("recordings_device_id_received_at_ix"), "recordings", ["device_id", "received_at"], unique=False
    )
    op.create_index(
        op.f("recordings_participant_id_started_at_id_ix"),
        "recordings",
        ["participant_id", "started_at", "id"],
        unique=False,
    )
    op.create_table(
        "timelines",
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["model_version"], ["emotion_models.version"], name=op.f("timelines_model_version_fk")),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("timelines_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("participant_id", name=op.f("timelines_pk")),
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("device_id", sa.Uuid(), nullable=False),
        sa.Column("declaration", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("tus_metadata", sa.Text(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("offset", sa.Integer(), nullable=False),
        sa.Column("parts", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["device_id"], ["devices.id"], name=op.f("uploads_device_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("uploads_pk")),
    )
    op.create_index(op.f("uploads_device_id_ix"), "uploads", ["device_id"], unique=False)
    op.create_index(op.f("uploads_expires_at_ix"), "uploads", ["expires_at"], unique=False)
    op.create_table(
        "emotions",
        sa.Column("recording_id", sa.Uuid(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("pipeline_version", sa.Text(), nullable=False),
        sa.Column("activation", sa.Double(), nullable=True),
        sa.Column("valence", sa.Double(), nullable=True),
        sa.Column("segments", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("profile", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.ForeignKeyConstraint(["model_version"], ["emotion_models.version"], name=op.f("emotions_model_version_fk")),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name=op.f("emotions_recording_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("recording_id", "model_version", name=op.f("emotions_pk")),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column(
            "task",
            sa.Enum(
                "preprocessing.mint_key",
                "preprocessing.discard",
                "preprocessing.expire_audio",
                "preprocessing.erase",
                "preprocessing.prepare",
                "features.measure",
                "features.published_rhythm",
                "emotion.score",
                "mood.score",
                "mood.train",
                "mood.watch_phones",
                "mood.notify",
                name="task",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=True),
        sa.Column("recording_id", sa.Uuid(), nullable=True),
        sa.Column("object_name", sa.Text(), nullable=True),
        sa.Column("inputs", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("jobs_participant_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name=op.f("jobs_recording_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("jobs_pk")),
    )
    op.create_index(op.f("jobs_object_name_ix"), "jobs", ["object_name"], unique=False)
    op.create_index(op.f("jobs_participant_id_ix"), "jobs", ["participant_id"], unique=False)
    op.create_index(op.f("jobs_queue_priority_due_at_ix"), "jobs", ["queue", "priority", "due_at"], unique=False)
    op.create_index(op.f("jobs_recording_id_ix"), "jobs", ["recording_id"], unique=False)
    op.create_table(
        "kept_features",
        sa.Column("recording_id", sa.Uuid(), nullable=False),
        sa.Column("feature_set", sa.Text(), nullable=False),
        sa.Column("object_name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name=op.f("kept_features_recording_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("recording_id", "feature_set", name=op.f("kept_features_pk")),
    )
    op.create_table(
        "measurements",
        sa.Column("recording_id", sa.Uuid(), nullable=False),
        sa.Column("pipeline_version", sa.Text(), nullable=False),
        sa.Column(
            "status",
            sa.Enum(
                "ok",
                "partial",
                "no_speech",
                "silent",
                "two_talkers",
                "undecodable",
                "too_long",
                name="status",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("duration_s", sa.Double(), nullable=True),
        sa.Column("channels", sa.Integer(), nullable=True),
        sa.Column("channel", sa.Integer(), nullable=True),
        sa.Column("clipped_share", sa.Double(), nullable=True),
        sa.Column("rms", sa.Double(), nullable=True),
        sa.Column("snr_db", sa.Double(), nullable=True),
        sa.Column("speech", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("rhythm_set", sa.Text(), nullable=True),
        sa.Column("rhythm", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("published_rhythm", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name=op.f("measurements_recording_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("recording_id", name=op.f("measurements_pk")),
    )
    op.create_table(
        "mood_model_activations",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("model_id", sa.Uuid(), nullable=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("mood_model_activations_account_id_fk")),
        sa.ForeignKeyConstraint(["model_id"], ["mood_models.id"], name=op.f("mood_model_activations_model_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("mood_model_activations_pk")),
    )
    op.create_table(
        "mood_scores",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("recording_id", sa.Uuid(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("label_rule", sa.Enum("2016", "2018", name="rule", native_enum=False, length=40), nullable=False),
        sa.Column("point", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("superseded_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["model_version"], ["emotion_models.version"], name=op.f("mood_scores_model_version_fk")
        ),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name=op.f("mood_scores_recording_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("mood_scores_pk")),
    )
    op.create_index(op.f("mood_scores_recording_id_ix"), "mood_scores", ["recording_id"], unique=False)
    op.create_index(
        op.f("mood_scores_recording_id_model_version_ix"),
        "mood_scores",
        ["recording_id", "model_version"],
        unique=True,
        postgresql_where=sa.text("superseded_at IS NULL"),
    )
