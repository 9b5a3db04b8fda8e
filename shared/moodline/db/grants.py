"""Each service's privileges in Postgres and in the object store."""

from typing import Any

from psycopg2.extensions import encrypt_password
from psycopg2.sql import SQL, Identifier, Literal
from sqlalchemy.orm import Session

from moodline.db.cascades import OWNER_COLUMNS, list_participant_tables

READ = "SELECT"
ADD = "SELECT, INSERT"
CHANGE = "SELECT, INSERT, UPDATE"
ALL = "SELECT, INSERT, UPDATE, DELETE"
_STAGE_PRIVILEGES = {
    **dict.fromkeys(("consents", "participant_keys", "emotion_models", "model_activations", "timelines"), READ),
    "jobs": ALL,
    "recordings": "SELECT, UPDATE",
    "emotions": ADD,
}
TABLE_PRIVILEGES: dict[str, dict[str, str]] = {
    "ingest": {
        "audit_events": "INSERT, SELECT (id, mac)",
        "attempts": ALL,
        "consents": READ,
        "devices": CHANGE,
        "enrolment_codes": "SELECT, DELETE",
        "revocations": "INSERT",
        "jobs": "SELECT, INSERT, DELETE",
        "participant_keys": "SELECT (participant_id, recipient)",
        "recordings": ADD,
        "uploads": ALL,
    },
    "preprocessing": {
        **_STAGE_PRIVILEGES,
        "clip_counts": CHANGE,
        "clips": ALL,
        "devices": READ,
        "emergency_accesses": "SELECT (participant_id, reviewed_at), UPDATE (sealed_reason), DELETE",
        "revocations": READ,
        "erasures": CHANGE,
        "kept_features": "SELECT, DELETE",
        "measurements": CHANGE,
        "mood_models": "SELECT (id, participant_ids), UPDATE (participant_ids)",
        "participant_keys": ADD,
        "participants": "SELECT (id), UPDATE (id), DELETE",
        "uploads": READ,
    },
    "features": {**_STAGE_PRIVILEGES, "kept_features": ADD, "measurements": "SELECT, UPDATE"},
    "emotion": {
        **_STAGE_PRIVILEGES,
        **dict.fromkeys(("assignments", "clips"), READ),
        "emotion_models": ADD,
        "measurements": "SELECT (recording_id, pipeline_version)",
        "emotion_trainings": "SELECT, UPDATE",
    },
    "mood": {
        **dict.fromkeys(("participants", "consents", "devices", "measurements", "emotions", "model_activations"), READ),
        **dict.fromkeys(("mood_model_activations", "speech_alert_switches"), READ),
        **dict.fromkeys(("channel_states", "mood_scores", "rating_checks", "timelines"), CHANGE),
        **dict.fromkeys(("alert_events", "deliveries"), ADD),
        "accounts": "SELECT (id, roles, disabled_at, activated_at, email, is_demo)",
        "alerts": f"{ADD}, UPDATE (status, until, shadow, paging_from, escalated_at)",
        "care_team_members": READ,
        "assessments": "SELECT, UPDATE (recording_id)",
        "clips": f"{ADD}, UPDATE (ratings_wanted)",
        "jobs": ALL,
        "mood_models": "SELECT, UPDATE",
        "recordings": "SELECT, UPDATE (state)",
    },
    "records": {
        **dict.fromkeys(("backups", "measurements", "emotions", "mood_scores", "timelines"), READ),
        **dict.fromkeys(("audit_events", "emotion_models", "revocations", "erasures", "mood_models"), ADD),
        **dict.fromkeys(("mood_model_activations", "speech_alert_switches"), ADD),
        **dict.fromkeys(("accounts", "assessments", "consents", "emergency_accesses", "model_activations"), CHANGE),
        **dict.fromkeys(("api_tokens", "attempts", "care_team_members", "invitations", "sign_ins"), ALL),
        **dict.fromkeys(("channel_states", "deliveries"), READ),
        "alert_events": ADD,
        "alerts": "SELECT, UPDATE (status, handled_at, handled_by, sealed_note)",
        "assignments": ALL,
        "enrolment_codes": "SELECT, INSERT, DELETE",
        "clips": "SELECT, UPDATE (verdict, object_name)",
        "emotion_trainings": ADD,
        "devices": "SELECT, UPDATE (revoked_at)",
        "jobs": "SELECT, INSERT, DELETE",
        "participants": CHANGE,
        "recordings": "SELECT, UPDATE (state, reason, message, kind, excluded)",
    },
}
OBJECT_PRIVILEGES: dict[str, dict[str, tuple[str, ...]]] = {
    "ingest": {"PutObject": ("recordings", "uploads"), "GetObject": ("uploads",)},
    "preprocessing": {
        "GetObject": ("recordings", "features", "uploads", "clips"),
        "PutObject": ("features", "clips"),
        "DeleteObject": ("recordings", "features", "uploads", "models", "clips"),
    },
    "features": {"GetObject": ("recordings", "features"), "PutObject": ("features",)},
    "emotion": {"GetObject": ("features", "models", "clips"), "PutObject": ("models",)},
    "records": {"PutObject": ("models",), "GetObject": ("clips",), "DeleteObject": ("clips",)},
}
COMPANION_ACTIONS = {"PutObject": ["AbortMultipartUpload"], "DeleteObject": ["DeleteObjectVersion"]}


def get_service_account(service: str) -> str:
    """Return the service's user name in Postgres and in the object store."""
    return f"moodline_{service}"


def grant_database(db: Session, service: str, password: str) -> None:
    """Create the service's role, or reset it, with exactly its privileges."""
    role = Identifier(get_service_account(service))
    cursor = db.connection().connection.cursor()
    cursor.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [get_service_account(service)])
    verb = SQL("ALTER" if cursor.fetchone() else "CREATE")
    verifier = encrypt_password(password, get_service_account(service), algorithm="scram-sha-256", scope=cursor)
    cursor.execute(SQL("{} ROLE {} LOGIN PASSWORD {}").format(verb, role, Literal(verifier)))
    cursor.execute(SQL("REVOKE ALL ON ALL TABLES IN SCHEMA public FROM {}").format(role))
    cursor.execute(SQL("GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {}").format(role))
    grants = [*TABLE_PRIVILEGES[service].items(), ("alembic_version", READ)]
    if service == "preprocessing":  # To verify an erasure, it reads only the columns that identify each row's owner.
        grants += [
            (table.name, f"SELECT ({column})")
            for table in list_participant_tables()
            for column in OWNER_COLUMNS
            if column in table.columns
        ]
    for table, privileges in grants:
        cursor.execute(SQL("GRANT {} ON {} TO {}").format(SQL(privileges), Identifier(table), role))


def build_store_policy(service: str, bucket: str) -> dict[str, Any]:
    """Return the service's S3 policy document."""
    statements = [
        {
            "Effect": "Allow",
            "Action": [f"s3:{name}" for name in (action, *COMPANION_ACTIONS.get(action, ()))],
            "Resource": [f"arn:aws:s3:::{bucket}/{directory}/*" for directory in directories],
        }
        for action, directories in OBJECT_PRIVILEGES[service].items()
    ]
    # Without these, S3 answers a missing bucket or object with the same error as a forbidden one.
    bucket_actions = ["s3:ListBucket", "s3:ListBucketVersions", "s3:GetBucketVersioning"]
    listing = {"Effect": "Allow", "Action": bucket_actions, "Resource": [f"arn:aws:s3:::{bucket}"]}
    return {"Version": "2012-10-17", "Statement": [*statements, listing]}
