"""Response bodies for emotion models."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import Field

from moodline_records.web.pagination import ResponseModel


class ModelOut(ResponseModel):
    """A registered emotion model."""

    version: str
    active: bool
    participants: int = Field(description="How many timelines show it. Each switches once all its calls are rescored.")
    card: dict[str, Any]
    registered_at: datetime
    registered_by: UUID | None
