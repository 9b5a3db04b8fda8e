"""REST routes for recordings."""

from uuid import UUID

from fastapi import APIRouter

from moodline.db.models import RecordingState
from moodline_records.auth.policy import Database
from moodline_records.recordings import service
from moodline_records.recordings.permissions import (
    CanCorrectRecording,
    CanReadAnalysis,
    CanReadRecordings,
    CanRetryRecording,
)
from moodline_records.recordings.schemas import AnalysisOut, RecordingChange, RecordingOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/participants/{participant_id}/recordings", tags=["recordings"])


@router.get("")
def list_recordings(
    participant_id: UUID,
    db: Database,
    principal: CanReadRecordings,
    pager: Pagination,
    state: RecordingState | None = None,
) -> Page[RecordingOut]:
    """List the participant's recordings."""
    return service.list_recordings(db, principal, participant_id, pager, state)


@router.get("/{id}")
def get_recording(participant_id: UUID, id: UUID, db: Database, principal: CanReadRecordings) -> RecordingOut:
    """Return a recording's state."""
    return RecordingOut.from_row(service.get_recording(db, principal, participant_id, id))


@router.patch("/{id}")
def correct_recording(
    participant_id: UUID, id: UUID, body: RecordingChange, db: Database, principal: CanCorrectRecording
) -> RecordingOut:
    """Correct a recording's kind, or exclude one that is not the participant's voice."""
    return service.correct_recording(db, principal, participant_id, id, body)


@router.get("/{id}/analysis")
def get_analysis(participant_id: UUID, id: UUID, db: Database, principal: CanReadAnalysis) -> AnalysisOut:
    """Return a recording's quality, conditions, prosody, rhythm and emotion."""
    return service.get_analysis(db, principal, participant_id, id)


@router.post("/{id}/retry", status_code=202)
def retry_recording(participant_id: UUID, id: UUID, db: Database, principal: CanRetryRecording) -> RecordingOut:
    """Run a recording that has no score through the workers again."""
    return service.retry_recording(db, principal, participant_id, id)
