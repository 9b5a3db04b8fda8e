"""REST routes for annotation."""

from uuid import UUID

from fastapi import APIRouter, Response

from moodline.db.models import AssignmentPurpose
from moodline_records.annotation import service
from moodline_records.annotation.permissions import (
    CanAnswerAssignment,
    CanFetchClip,
    CanInspectClips,
    CanPlayClip,
    CanRateClips,
    CanReadAnnotation,
    CanSelectClips,
)
from moodline_records.annotation.progress import summarize_progress
from moodline_records.annotation.schemas import (
    AnnotationProgress,
    AssignmentAnswer,
    AssignmentQueue,
    SelectionCreate,
    SelectionOut,
    TrainingCreate,
    TrainingOut,
)
from moodline_records.auth.policy import Database
from moodline_records.models.permissions import CanTrainModel
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/annotation", tags=["annotation"])


@router.get("")
def get_progress(db: Database, principal: CanReadAnnotation) -> AnnotationProgress:
    """Return the counts of clips and ratings, and the raters' agreement."""
    return summarize_progress(db)


@router.post("/selections", status_code=202)
def select_clips(db: Database, principal: CanSelectClips, body: SelectionCreate | None = None) -> SelectionOut:
    """Select clips from everyone who consents to annotation. Selecting again adds only what is missing."""
    return service.select_clips(db, body or SelectionCreate())


@router.post("/inspecting", name="next_to_inspect")
def assign_inspections(db: Database, principal: CanInspectClips) -> AssignmentQueue:
    """Return the caller's next clips to inspect."""
    return service.get_queue(db, principal, AssignmentPurpose.INSPECT)


@router.post("/rating", name="next_to_rate")
def assign_ratings(db: Database, principal: CanRateClips) -> AssignmentQueue:
    """Return the caller's next clips to rate: one speaker at a time, in random order, after warm-ups."""
    return service.get_queue(db, principal, AssignmentPurpose.RATE)


@router.get("/assignments/{id}/audio", responses={200: {"content": {"audio/wav": {}}}})
def get_audio(id: UUID, db: Database, principal: CanFetchClip) -> Response:
    """Return the clip, until the assignment is answered and for at most an hour."""
    return Response(service.read_clip_audio(db, principal, id), media_type="audio/wav")


@router.post("/assignments/{id}/plays", status_code=204, name="note_play")
def record_playback(id: UUID, db: Database, principal: CanPlayClip) -> None:
    """Audit a playback. Call this before each one, and play only if it succeeds."""
    service.get_assigned_clip(db, principal, id)


@router.put("/assignments/{id}", status_code=204, name="answer")
def record_answer(id: UUID, body: AssignmentAnswer, db: Database, principal: CanAnswerAssignment) -> None:
    """Answer an assignment. An answer can change only to `identifying`. A rejected clip is deleted immediately."""
    service.record_answer(db, principal, id, body)


@router.post("/trainings", status_code=202, name="train")
def start_training(db: Database, principal: CanTrainModel, body: TrainingCreate | None = None) -> TrainingOut:
    """Train and register a model, and compare it with the active one. This changes no score."""
    return service.start_training(db, principal, body or TrainingCreate())


@router.get("/trainings")
def list_trainings(db: Database, principal: CanReadAnnotation, pager: Pagination) -> Page[TrainingOut]:
    """List trainings."""
    return service.list_trainings(db, pager)


@router.get("/trainings/{id}")
def get_training(id: UUID, db: Database, principal: CanReadAnnotation) -> TrainingOut:
    """Return a training's state and result."""
    return service.get_training(db, id)
