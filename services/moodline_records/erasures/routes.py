"""REST routes for erasure."""

from uuid import UUID

from fastapi import APIRouter

from moodline_records.auth.policy import Database
from moodline_records.erasures import service
from moodline_records.erasures.permissions import CanEraseParticipant, CanReadErasures
from moodline_records.erasures.schemas import ErasureCreate, ErasureOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1", tags=["erasure"])


@router.post("/participants/{participant_id}/erasure", status_code=202)
def erase_participant(
    participant_id: UUID, body: ErasureCreate, db: Database, principal: CanEraseParticipant
) -> ErasureOut:
    """Destroy the participant's key, recordings, ratings and scores. No backup restores them."""
    return service.request_erasure(db, principal, participant_id, body.code)


@router.get("/erasures")
def list_erasures(db: Database, principal: CanReadErasures, pager: Pagination) -> Page[ErasureOut]:
    """List erasures."""
    return service.list_erasures(db, pager)


@router.get("/erasures/{id}")
def get_erasure(id: UUID, db: Database, principal: CanReadErasures) -> ErasureOut:
    """Return an erasure, with its report once it has finished."""
    return service.get_erasure(db, id)
