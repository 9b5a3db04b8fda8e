"""Whether a participant's consent covers the recording and analysis of a call."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import BindParameter, DateTime, Exists, Uuid, and_, bindparam, exists, func, select
from sqlalchemy.orm import Session

from moodline.db.models import Consent, Participant, Recording, Scope, get_utc_now
from moodline.db.models.base import IdExpression
from moodline.mood.history import CLOCK_SLACK, EARLIEST_START, CallKind

SCOPES = {CallKind.ASSESSMENT: Scope.ASSESSMENT_CALLS, CallKind.PERSONAL: Scope.PERSONAL_CALLS}


def has_current_consent(scope: Scope | BindParameter[Scope], participant_id: IdExpression = Participant.id) -> Exists:
    """Return the condition that the participant has consent for scope that is not withdrawn."""
    return exists().where(
        Consent.participant_id == participant_id, Consent.scope == scope, Consent.withdrawn_at.is_(None)
    )


_participant_id = bindparam("the_participant_id", type_=Uuid())
_start = bindparam("the_true_start", type_=DateTime(True))
_scope = bindparam("the_scope", type_=Consent.scope.type)
_covers_start = exists().where(
    Consent.participant_id == _participant_id,
    Consent.scope == _scope,
    func.coalesce(Consent.effective_from <= _start, True),
    func.coalesce(Consent.withdrawn_at > _start, True),
)
CONSENTS_TO_CALL = and_(has_current_consent(_scope, _participant_id), _covers_start)
"""Consent must be current, and must have been in effect when the call began."""
_SELECT_CONSENT = select(CONSENTS_TO_CALL)


def build_consent_parameters(
    participant_id: UUID, kind: CallKind, started_at: datetime, clock_error_s: float | None
) -> dict[str, Any]:
    """Return the parameters of CONSENTS_TO_CALL, with started_at corrected for a device clock that is wrong."""
    true_start = started_at
    if abs(clock_error_s or 0) > CLOCK_SLACK.total_seconds():
        with suppress(OverflowError):
            true_start -= timedelta(seconds=clock_error_s or 0)
    if min(started_at, true_start) < EARLIEST_START:  # The clock was reset, so use the time of receipt.
        true_start = get_utc_now()
    return {"the_participant_id": participant_id, "the_scope": SCOPES[kind], "the_true_start": true_start}


def is_call_consented(db: Session, participant_id: UUID, kind: CallKind, started_at: datetime) -> bool:
    """Return whether consent covers a call of kind that starts at started_at, by the server's clock."""
    return bool(db.scalar(_SELECT_CONSENT, build_consent_parameters(participant_id, kind, started_at, None)))


def is_recording_consented(db: Session, recording: Recording, kind: CallKind | None = None) -> bool:
    """Return whether consent covers recording, as its own kind or as kind."""
    parameters = build_consent_parameters(
        recording.participant_id, kind or recording.kind, recording.started_at, recording.clock_error_s
    )
    return bool(db.scalar(_SELECT_CONSENT, parameters))
