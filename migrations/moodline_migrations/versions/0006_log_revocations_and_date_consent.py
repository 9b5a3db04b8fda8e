"""Log revocations, date consent, and keep emergency accesses through an erasure."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op
from markupsafe import escape

revision = "0006"
down_revision = "0005"

TIMESTAMP = sa.DateTime(timezone=True)
BACKFILLS = (
    # A participant's first consent to a scope covered all earlier calls, and a later one only those from its grant.
    """
    UPDATE consents SET effective_from = granted_at
    WHERE EXISTS (
        SELECT FROM consents earlier
        WHERE (earlier.participant_id, earlier.scope) = (consents.participant_id, consents.scope)
            AND earlier.granted_at < consents.granted_at
    )
    """,
    # What is known to have been revoked, so that a backup from before that does not bring it back.
    """
    INSERT INTO revocations (name)
    SELECT left(encode(sha256(convert_to(subject, 'UTF8')), 'hex'), 32)
        || '.' || replace(gen_random_uuid()::text, '-', '')
    FROM (
        SELECT 'account ' || id FROM accounts WHERE disabled_at IS NOT NULL
        UNION SELECT 'secret ' || token_digest FROM devices WHERE revoked_at IS NOT NULL
        UNION SELECT 'care team ' || object_id || ' ' || participant_id FROM audit_events event
            WHERE action = 'care_team_remove' AND outcome = 'allowed' AND NOT EXISTS (
                SELECT FROM care_team_members member
                WHERE member.participant_id = event.participant_id AND member.account_id::text = event.object_id
            )
        UNION SELECT 'role ' || accounts.id || ' ' || role
            FROM audit_events JOIN accounts ON accounts.id::text = split_part(object_id, ' ', 1),
                unnest(string_to_array(split_part(object_id, ' ', 2), ',')) role
            WHERE action IN ('account_create', 'account_roles') AND outcome = 'allowed' AND role <> ALL (roles)
    ) revoked (subject) WHERE subject IS NOT NULL
    """,
    # These recordings were given up on because of the server's key, and not because of their content.
    """
    WITH held AS (
        UPDATE recordings SET state = 'received', reason = NULL, message = NULL
        WHERE reason = 'undecryptable' AND message LIKE 'The worker''s audio key%' RETURNING id, participant_id
    )
    INSERT INTO jobs (task, queue, priority, due_at, attempts, participant_id, recording_id)
    SELECT 'preprocessing.prepare', 'preprocessing', 1000000, now(), 0, participant_id, id FROM held
    """,
)


def _pseudonymize_stored_reports() -> None:
    """Replace each device model name that fewer than 3 participants use, in the reports that researchers read."""
    connection = op.get_bind()
    rare_models = "SELECT model, min(id::text) FROM devices GROUP BY model HAVING count(DISTINCT participant_id) < 3"
    labels = {
        name: f"Model {hashlib.sha256(device_id.encode()).hexdigest()[:8]}"
        for name, device_id in connection.execute(sa.text(rare_models))
    }
    reports = sa.text("SELECT id, report, results FROM mood_models WHERE report IS NOT NULL")
    for model_id, report, results in connection.execute(reports).all():
        for name, label in labels.items():
            report = report.replace(f"<th>{escape(name)}</th>", f"<th>{label}</th>")
        for result in results.values():
            if result.get("by_phone"):
                result["by_phone"] = {labels.get(name, name): row for name, row in result["by_phone"].items()}
        connection.execute(
            sa.text("UPDATE mood_models SET report = :report, results = CAST(:results AS jsonb) WHERE id = :id"),
            {"id": model_id, "report": report, "results": json.dumps(results)},
        )


def upgrade() -> None:
    op.create_table(
        "revocations",
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("revocations_pk")),
    )
    op.add_column("consents", sa.Column("effective_from", TIMESTAMP))
    op.alter_column("consents", "effective_from", server_default=sa.func.now())
    op.add_column("devices", sa.Column("reenrolled_at", TIMESTAMP))
    op.add_column("enrolment_codes", sa.Column("device_id", sa.Uuid()))
    op.create_foreign_key(
        op.f("enrolment_codes_device_id_fk"), "enrolment_codes", "devices", ["device_id"], ["id"], ondelete="CASCADE"
    )
    op.drop_constraint(op.f("emergency_accesses_participant_id_fk"), "emergency_accesses")
    op.alter_column("emergency_accesses", "sealed_reason", nullable=True)
    for statement in BACKFILLS:
        op.execute(statement)
    _pseudonymize_stored_reports()
