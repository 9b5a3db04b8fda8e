"""Add the events and delivery of alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TIMESTAMP = sa.DateTime(timezone=True)
BACKFILLS = (
    # An account is active if its owner can sign in, holds a token, or has ever signed in through OpenID Connect.
    """
    UPDATE accounts SET activated_at = created_at
    WHERE password_hash IS NOT NULL OR id IN (SELECT account_id FROM api_tokens)
        OR oidc_subject IS NOT NULL
            AND id IN (SELECT account_id FROM audit_events WHERE action = 'sign_in' AND outcome = 'allowed')
    """,
    """
    UPDATE accounts SET is_demo = true
    WHERE id::text IN (SELECT object_id FROM audit_events WHERE action = 'token_create' AND client = 'demo')
    """,
    # A suicide item of 3 or more from the last 90 days gets an open alert, which pages nobody, unless it has one or
    # someone handled its alert while the item was at least as high.
    """
    INSERT INTO alerts (id, participant_id, kind, since, until, occurred_at, summary, evidence, urgent, shadow,
        from_history, status, raised_at)
    SELECT gen_random_uuid(), participant_id, 'suicide_item', noon, noon, noon,
        format('The HamD suicide item is %s.', item),
        jsonb_build_object('assessment_id', id, 'hamd', hamd, 'ymrs', ymrs, 'suicide_item', item),
        true, false, true, 'open', now()
    FROM assessments rating,
        LATERAL (SELECT (hamd_items ->> 2)::int AS item, (date + time '12:00') AT TIME ZONE 'UTC' AS noon) derived
    WHERE superseded_at IS NULL AND item >= 3 AND date >= current_date - 92
        AND (id, version) NOT IN (SELECT id, version FROM unchecked_versions)
        AND NOT EXISTS (
            SELECT FROM alerts
            WHERE participant_id = rating.participant_id AND kind = 'suicide_item'
                AND evidence ->> 'assessment_id' = rating.id::text
                AND (status = 'open' AND urgent OR status IN ('acknowledged', 'dismissed') AND EXISTS (
                    SELECT FROM assessments seen
                    WHERE seen.id = rating.id AND (seen.hamd_items ->> 2)::int >= item
                        AND seen.entered_at <= handled_at AND handled_at < coalesce(seen.superseded_at, 'infinity')
                ))
        )
    """,
    """
    INSERT INTO rating_checks (assessment_id, participant_id, version, is_retracted)
    SELECT id, participant_id, max(version), bool_and(superseded_at IS NOT NULL)
        AND id NOT IN (SELECT id FROM unchecked_versions)
    FROM assessments WHERE (id, version) NOT IN (SELECT id, version FROM unchecked_versions)
    GROUP BY id, participant_id
    """,
    """
    INSERT INTO alert_events (alert_id, participant_id, type, at)
    SELECT id, participant_id, 'raised', raised_at FROM alerts ORDER BY raised_at
    """,
    # An alert that was handled and then opened again does not record how it was handled.
    """
    INSERT INTO alert_events (alert_id, participant_id, type, at, author_id)
    SELECT id, participant_id, CASE status WHEN 'dismissed' THEN 'dismissed' ELSE 'acknowledged' END, handled_at,
        handled_by
    FROM alerts WHERE handled_at IS NOT NULL ORDER BY handled_at
    """,
    # Only an alert that was being delivered or repeated goes on paging, from when its next message was due.
    """
    UPDATE alerts SET paging_from = jobs.due_at FROM jobs
    WHERE jobs.task = 'mood.notify' AND jobs.inputs ->> 'alert' = alerts.id::text
    """,
    "UPDATE jobs SET queue = 'alerts' WHERE task = 'mood.notify'",
    """
    INSERT INTO jobs (task, queue, priority, due_at, attempts, participant_id, inputs)
    SELECT 'mood.escalate', 'alerts', 0, greatest(paging_from, now()) + interval '15 minutes', 0, participant_id,
        jsonb_build_object('alert', id)
    FROM alerts WHERE urgent AND status = 'open' AND paging_from IS NOT NULL
    """,
    # An empty result marked a call whose re-scoring had failed. Without it, the call is tried again.
    """
    DELETE FROM emotions USING recordings
    WHERE recordings.id = recording_id AND segments = '[]' AND state = 'scored' AND object_name IS NOT NULL
    """,
)


def _build_foreign_key(table: str, column: str, target: str, ondelete: str | None = None) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=op.f(f"{table}_{column}_fk"), ondelete=ondelete)


def _create_indexes(table: str, *column_lists: list[str]) -> None:
    for columns in column_lists:
        op.create_index(op.f(f"{table}_{'_'.join(columns)}_ix"), table, columns)


def _add_columns() -> None:
    op.add_column("accounts", sa.Column("activated_at", TIMESTAMP))
    op.add_column("accounts", sa.Column("email", sa.Text()))
    op.add_column("accounts", sa.Column("is_demo", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("alerts", sa.Column("paging_from", TIMESTAMP))
    op.add_column("alerts", sa.Column("escalated_at", TIMESTAMP))
    op.add_column("assessments", sa.Column("lone_suicide_item", sa.Integer()))
    op.add_column("assessments", sa.Column("is_imported", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("assessments", sa.Column("retracted_by", sa.Uuid()))
    op.create_foreign_key(op.f("assessments_retracted_by_fk"), "assessments", "accounts", ["retracted_by"], ["id"])
    op.add_column("jobs", sa.Column("last_error", sa.Text()))


def _create_tables() -> None:
    op.create_table(
        "alert_events",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("alert_id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("type", sa.String(40), nullable=False),
        sa.Column("at", TIMESTAMP, nullable=False),
        sa.Column("author_id", sa.Uuid()),
        sa.Column("description", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("alert_events_pk")),
        _build_foreign_key("alert_events", "alert_id", "alerts", "CASCADE"),
        _build_foreign_key("alert_events", "participant_id", "participants", "CASCADE"),
        _build_foreign_key("alert_events", "author_id", "accounts"),
    )
    _create_indexes("alert_events", ["alert_id"], ["participant_id"])
    op.create_table(
        "deliveries",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("alert_id", sa.Uuid()),
        sa.Column("participant_id", sa.Uuid()),
        sa.Column("channel", sa.String(40), nullable=False),
        sa.Column("recipient_id", sa.Uuid()),
        sa.Column("at", TIMESTAMP, nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("deliveries_pk")),
        _build_foreign_key("deliveries", "alert_id", "alerts", "CASCADE"),
        _build_foreign_key("deliveries", "participant_id", "participants", "CASCADE"),
        _build_foreign_key("deliveries", "recipient_id", "accounts"),
    )
    _create_indexes("deliveries", ["alert_id"], ["participant_id"], ["channel", "id"])
    op.create_table(
        "rating_checks",
        sa.Column("assessment_id", sa.Uuid(), nullable=False),
        sa.Column("participant_id", sa.Uuid(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("is_retracted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("assessment_id", name=op.f("rating_checks_pk")),
        _build_foreign_key("rating_checks", "participant_id", "participants", "CASCADE"),
    )
    _create_indexes("rating_checks", ["participant_id"])
    op.create_table(
        "channel_states",
        sa.Column("channel", sa.String(40), nullable=False),
        sa.Column("is_configured", sa.Boolean(), nullable=False),
        sa.Column("heartbeat_at", TIMESTAMP, nullable=False),
        sa.PrimaryKeyConstraint("channel", name=op.f("channel_states_pk")),
    )


def upgrade() -> None:
    _add_columns()
    _create_tables()
    # Versions that were entered just before the upgrade, and whose scoring job has not yet looked for alerts in them.
    op.execute(
        """
        CREATE TEMPORARY TABLE unchecked_versions AS
        SELECT DISTINCT assessments.id, version FROM assessments JOIN jobs USING (participant_id)
        WHERE task = 'mood.score' AND priority < 1000000
            AND entered_at >= coalesce(first_due_at, due_at) - interval '1 second'
        """
    )
    for statement in BACKFILLS:
        op.execute(statement)
    op.execute("DROP TABLE unchecked_versions")
