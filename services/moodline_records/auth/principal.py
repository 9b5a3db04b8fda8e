"""The authenticated caller, and which participants they can see."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from sqlalchemy import ColumnElement, Select, false, select, true
from sqlalchemy.orm import Session

from moodline.db.models import Account, CareTeamMember, Device, EmergencyAccess, Participant, Recording, get_utc_now
from moodline.domain.audit import Actor
from moodline.domain.roles import Role
from moodline.infra.web.errors import build_not_found_error

CARE_TEAM_ROLES = {Role.CLINICIAN, Role.ASSESSOR}
RESTRICTED_ROLES = {*CARE_TEAM_ROLES, Role.ON_CALL}
"""The roles that do not see every participant."""


@dataclass(frozen=True)
class Principal:
    """A caller who has passed a route's access policy."""

    account: Account
    actor: Actor
    roles: frozenset[Role]
    """The roles that the caller holds and the route accepts."""

    @cached_property
    def assigned_participants(self) -> ColumnElement[bool]:
        """The condition that Participant is visible without an emergency access."""
        if self.roles - RESTRICTED_ROLES:
            return true()
        return Participant.id.in_(self._select_care_team_ids()) if self.roles & CARE_TEAM_ROLES else false()

    @cached_property
    def visible_participants(self) -> ColumnElement[bool]:
        """The condition that Participant is visible, by role, care team or emergency access."""
        if self.roles - RESTRICTED_ROLES or Role.CLINICIAN not in self.roles:
            return self.assigned_participants
        emergency_ids = select(EmergencyAccess.participant_id).where(
            EmergencyAccess.account_id == self.account.id, EmergencyAccess.expires_at > get_utc_now()
        )
        return Participant.id.in_(self._select_care_team_ids().union(emergency_ids))

    def _select_care_team_ids(self) -> Select[UUID]:
        return select(CareTeamMember.participant_id).filter_by(account_id=self.account.id)


def get_visible_participant(db: Session, principal: Principal, participant_id: UUID | None) -> Participant:
    """Return the participant. Raise the same ApiError 404 whether they do not exist or are not visible."""
    cache: dict[tuple[object, ...], Participant] = db.info.setdefault("visible_participants", {})
    key = (principal.actor, principal.roles, participant_id)
    if key not in cache:
        query = select(Participant).where(Participant.id == participant_id, principal.visible_participants)
        participant = db.scalar(query)
        if participant is None:
            raise build_not_found_error("participant")
        cache[key] = participant
    return cache[key]


def get_visible_row[Row: (Device, Recording)](
    db: Session, principal: Principal, participant_id: UUID, model: type[Row], row_id: UUID
) -> Row:
    """Return the row of model with row_id. Raise ApiError 404 unless it belongs to that visible participant."""
    participant = get_visible_participant(db, principal, participant_id)
    row = db.get(model, row_id)
    if row is None or row.participant_id != participant.id:
        raise build_not_found_error(model.__name__.lower())
    return row
