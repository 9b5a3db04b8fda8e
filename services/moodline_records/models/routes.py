"""REST routes for emotion models."""

import anyio
from fastapi import APIRouter, Request

from moodline.infra.web.errors import BINARY_BODY, Line
from moodline_records.auth.policy import Database
from moodline_records.models import service
from moodline_records.models.permissions import CanActivateModel, CanReadModels, CanRegisterModel, CanRollBackModel
from moodline_records.models.schemas import ModelOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/models", tags=["models"])
MAX_MODEL_BYTES = 1 << 30


@router.get("")
def list_models(db: Database, principal: CanReadModels, pager: Pagination) -> Page[ModelOut]:
    """List the registered emotion models."""
    return service.list_models(db, pager)


@router.post("", status_code=201, openapi_extra=BINARY_BODY, max_body_size=MAX_MODEL_BYTES)
def register_model(request: Request, db: Database, principal: CanRegisterModel) -> ModelOut:
    """Register a .moodline file. This changes no score."""
    return service.register_model(db, principal, anyio.from_thread.run(request.body))


@router.post("/roll-back", name="roll_back")
def roll_back_model(db: Database, principal: CanRollBackModel) -> ModelOut:
    """Reactivate the previous model."""
    return service.roll_back_model(db)


@router.get("/{version}")
def get_model(version: Line, db: Database, principal: CanReadModels) -> ModelOut:
    """Return a model with its card."""
    return service.get_model(db, version)


@router.post("/{version}/activate")
def activate_model(version: Line, db: Database, principal: CanActivateModel) -> ModelOut:
    """Activate a model. Stored calls are rescored at low priority, and each timeline switches when it is complete."""
    return service.activate_model(db, principal, version)
