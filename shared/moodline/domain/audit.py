"""The audit trail. An event commits with the access that it records, so if it cannot be written, the access fails."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any
from uuid import UUID

from sqlalchemy import event
from sqlalchemy.orm import Session

from moodline.db.engine import open_transaction
from moodline.domain import audit_chain


class Action(StrEnum):
    """What an audit event records. Its values are stored, so a member cannot be renamed."""

    SIGN_IN = auto()
    SIGN_OUT = auto()
    CREDENTIALS_SET = auto()
    ACCOUNT_CREATE = auto()
    ACCOUNT_ROLES = auto()
    ACCOUNT_RESET = auto()
    ACCOUNT_DISABLE = auto()
    ACCOUNT_EMAIL = auto()
    ACCOUNT_READ = auto()
    TOKEN_CREATE = auto()
    TOKEN_REVOKE = auto()
    EMERGENCY_OPEN = auto()
    EMERGENCY_REVIEW = auto()
    PARTICIPANT_ERASE = auto()
    ERASURE_READ = auto()
    PARTICIPANT_CREATE = auto()
    PARTICIPANT_LIST = auto()
    PARTICIPANT_READ = auto()
    PARTICIPANT_UPDATE = auto()
    CARE_TEAM_READ = auto()
    CARE_TEAM_ADD = auto()
    CARE_TEAM_REMOVE = auto()
    CONSENT_READ = auto()
    CONSENT_GRANT = auto()
    CONSENT_WITHDRAW = auto()
    ENROLMENT_CODE_CREATE = auto()
    DEVICE_ENROL = auto()
    DEVICE_HEARTBEAT = auto()
    DEVICE_READ = auto()
    DEVICE_REVOKE = auto()
    ASSESSMENT_CREATE = auto()
    ASSESSMENT_IMPORT = auto()
    ASSESSMENT_READ = auto()
    ASSESSMENT_CORRECT = auto()
    ASSESSMENT_RETRACT = auto()
    UPLOAD_START = auto()
    UPLOAD_END = auto()
    RECORDING_UPLOAD = auto()
    RECORDING_READ = auto()
    RECORDING_CORRECT = auto()
    RECORDING_RETRY = auto()
    ANALYSIS_READ = auto()
    RECEIPT_READ = auto()
    TIMELINE_READ = auto()
    CASELOAD_READ = auto()
    STUDY_READ = auto()
    FHIR_READ = auto()
    EXPORT = auto()
    ANNOTATION_READ = auto()
    CLIP_SELECT = auto()
    CLIP_ASSIGN = auto()
    CLIP_FETCH = auto()
    CLIP_PLAY = auto()
    CLIP_ANSWER = auto()
    MODEL_READ = auto()
    MODEL_TRAIN = auto()
    MODEL_REGISTER = auto()
    MODEL_ACTIVATE = auto()
    MODEL_ROLL_BACK = auto()
    ALERT_READ = auto()
    ALERT_ACKNOWLEDGE = auto()
    ALERT_DISMISS = auto()
    PAGING_READ = auto()
    PAGING_TEST = auto()
    SPEECH_ALERTS_READ = auto()
    SPEECH_ALERTS_SWITCH = auto()
    AUDIT_READ = auto()
    AUDIT_VERIFY = auto()
    BACKUP = auto()
    RESTORE = auto()
    KEY_ROTATE = auto()
    KEY_RETIRE = auto()


@dataclass(frozen=True)
class Actor:
    """Who performed an action: an account or a device, and the client's address."""

    account_id: UUID | None = None
    device_id: UUID | None = None
    client: str | None = None


def build_event(
    actor: Actor, action: Action, participant_id: UUID | None = None, object_id: object = None, outcome: str = "allowed"
) -> dict[str, Any]:
    """Return the column values of an audit event. outcome is "allowed" or an error code."""
    object_text = None if object_id is None else str(object_id)
    return vars(actor) | {
        "action": str(action),
        "outcome": outcome,
        "participant_id": participant_id,
        "object_id": object_text,
    }


def record_event(
    db: Session,
    actor: Actor,
    action: Action,
    participant_id: UUID | None = None,
    object_id: object = None,
    outcome: str = "allowed",
) -> None:
    """Add an event, which is written when db commits."""
    db.connection()  # starts the transaction that the event commits or rolls back with
    db.info.setdefault("events", []).append(build_event(actor, action, participant_id, object_id, outcome))


@event.listens_for(Session, "before_commit")
def _write_events(db: Session) -> None:
    events = db.info.pop("events", None)
    if events:
        db.flush()
        audit_chain.append_events(db.connection(), events)


@event.listens_for(Session, "after_rollback")
def _drop_events(db: Session) -> None:
    db.info.pop("events", None)


def record_rejection(
    actor: Actor, action: Action, code: str, participant_id: UUID | None = None, object_id: object = None
) -> None:
    """Record a rejected request in a separate transaction, since the request's own is rolled back."""
    with open_transaction() as db:
        record_event(db, actor, action, participant_id, object_id, code)
