"""REST routes for participants and care teams."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from moodline.infra.web.errors import Line
from moodline_records.accounts.schemas import AccountOut
from moodline_records.auth.policy import Database
from moodline_records.participants import service
from moodline_records.participants.permissions import (
    CanAddToCareTeam,
    CanCreateParticipant,
    CanListParticipants,
    CanReadCareTeam,
    CanReadParticipant,
    CanRemoveFromCareTeam,
    CanUpdateParticipant,
)
from moodline_records.participants.schemas import ParticipantChange, ParticipantCreate, ParticipantOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/participants", tags=["participants"])


@router.post("", status_code=201)
def create_participant(body: ParticipantCreate, db: Database, principal: CanCreateParticipant) -> ParticipantOut:
    """Create a participant."""
    return service.create_participant(db, principal, body)


@router.get("")
def list_participants(
    db: Database,
    principal: CanListParticipants,
    pager: Pagination,
    code: Line | None = None,
    search: Annotated[Line | None, Query(description="Part of a code.")] = None,
    without_clinician: Annotated[bool, Query(description="Only those whose team has no active clinician.")] = False,
) -> Page[ParticipantOut]:
    """List participants. A clinician or assessor sees only those of their care teams."""
    return service.list_participants(
        db, principal, pager, code=code, code_part=search, without_clinician=without_clinician
    )


@router.get("/{participant_id}")
def get_participant(participant_id: UUID, db: Database, principal: CanReadParticipant) -> ParticipantOut:
    """Return a participant."""
    return service.get_participant(db, principal, participant_id)


@router.patch("/{participant_id}")
def change_participant(
    participant_id: UUID, body: ParticipantChange, db: Database, principal: CanUpdateParticipant
) -> ParticipantOut:
    """Change a participant's name, record number or time zone."""
    return service.update_participant(db, principal, participant_id, body)


@router.get("/{participant_id}/care-team")
def list_care_team(
    participant_id: UUID, db: Database, principal: CanReadCareTeam, pager: Pagination
) -> Page[AccountOut]:
    """List the participant's care team."""
    return service.list_care_team(db, principal, participant_id, pager)


@router.put("/{participant_id}/care-team/{name}", status_code=204)
def add_to_care_team(participant_id: UUID, name: Line, db: Database, principal: CanAddToCareTeam) -> None:
    """Add an account to the care team."""
    service.add_to_care_team(db, principal, participant_id, name)


@router.delete("/{participant_id}/care-team/{name}", status_code=204)
def remove_from_care_team(participant_id: UUID, name: Line, db: Database, principal: CanRemoveFromCareTeam) -> None:
    """Remove an account from the care team."""
    service.remove_from_care_team(db, principal, participant_id, name)
