"""REST routes for mood models."""

from uuid import UUID

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from moodline_records.auth.policy import Database
from moodline_records.mood_models import service
from moodline_records.mood_models.permissions import CanActivateMoodModel, CanReadMoodModels, CanTrainMoodModel
from moodline_records.mood_models.schemas import MoodModelCreate, MoodModelOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix=service.MOOD_MODELS_PATH, tags=["mood models"])
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.post("", status_code=202)
def train_mood_model(db: Database, principal: CanTrainMoodModel, body: MoodModelCreate | None = None) -> MoodModelOut:
    """Train and validate a model on the participants who consent to research. This changes no score."""
    return service.start_training(db, principal, body or MoodModelCreate())


@router.get("")
def list_mood_models(db: Database, principal: CanReadMoodModels, pager: Pagination) -> Page[MoodModelOut]:
    """List mood models."""
    return service.list_mood_models(db, pager)


@router.post("/deactivate", status_code=204)
def deactivate_mood_model(db: Database, principal: CanActivateMoodModel) -> None:
    """Deactivate the mood model. Later calls get no probabilities."""
    service.deactivate_mood_model(db, principal)


@router.get("/{id}")
def get_mood_model(id: UUID, db: Database, principal: CanReadMoodModels) -> MoodModelOut:
    """Return a mood model with its validation results."""
    return service.get_mood_model(db, id)


@router.get("/{id}/report", responses={200: {"content": {"text/html": {}}}})
def get_report(id: UUID, db: Database, principal: CanReadMoodModels) -> HTMLResponse:
    """Return the model's validation report."""
    return HTMLResponse(service.get_report(db, id), headers={"Content-Security-Policy": REPORT_POLICY})


@router.post("/{id}/activate")
def activate_mood_model(id: UUID, db: Database, principal: CanActivateMoodModel) -> MoodModelOut:
    """Activate a model. Calls that start from now on get a probability for each task that it is fit for."""
    return service.activate_mood_model(db, principal, id)
