"""What a request's audit events name. The access policy fills it from the path, and service functions add to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import Participant
from moodline.domain.audit import Action, record_event
from moodline_records.auth.principal import RESTRICTED_ROLES, Principal

ALLOWED = "allowed"


@dataclass
class AuditScope:
    """The subjects of one request."""

    participant_id: UUID | None = None
    object_id: object = None
    outcome: str = ALLOWED
    """An error code, if a page reports a failure without raising it."""
    listed_participant_ids: list[UUID] = field(default_factory=list)

    def add_participants(self, participant_ids: Iterable[UUID]) -> None:
        """Record a separate event for each of these participants, as for the rows of a list."""
        self.listed_participant_ids.extend(participant_ids)


def get_audit_scope(db: Session) -> AuditScope:
    """Return the scope of the request that db belongs to."""
    scope: AuditScope = db.info.setdefault("audit_scope", AuditScope())
    return scope


def record_request(db: Session, principal: Principal, action: Action) -> None:
    """Record the request's events, marking each participant outside the principal's care teams."""
    scope = get_audit_scope(db)
    outcomes: dict[UUID | None, str] = {}
    participant_ids = [id for id in (*scope.listed_participant_ids, scope.participant_id) if id]
    if participant_ids and principal.roles <= RESTRICTED_ROLES:
        unassigned = select(Participant.id, principal.visible_participants).where(
            Participant.id.in_(participant_ids), ~principal.assigned_participants
        )
        outcomes = {id: "emergency" if is_visible else "on_call" for id, is_visible in db.execute(unassigned)}
    for participant_id in scope.listed_participant_ids:
        record_event(db, principal.actor, action, participant_id, outcome=outcomes.get(participant_id, ALLOWED))
    outcome = outcomes.get(scope.participant_id, ALLOWED) if scope.outcome == ALLOWED else scope.outcome
    record_event(db, principal.actor, action, scope.participant_id, scope.object_id, outcome)
