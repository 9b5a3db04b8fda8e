"""Request and response bodies for mood models."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import Field

from moodline.db.models import TrainingState
from moodline.infra.web.errors import StrictModel
from moodline_records.web.pagination import ResponseModel


class MoodModelCreate(StrictModel):
    """The options of a mood model's training."""

    published_systems: bool = Field(False, description="Also run the paper's systems a to f, for the report.")


class MoodModelOut(ResponseModel):
    """A mood model and its validation."""

    id: UUID
    state: TrainingState
    active: bool
    requested_at: datetime
    emotion_model_version: str | None
    results: dict[str, Any] | None = Field(description="For each task: `fit_for_use`, `reasons`, `auc` and more.")
    report: str
