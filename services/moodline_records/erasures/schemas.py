"""Request and response bodies for erasure."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import Field

from moodline.infra.web.errors import Line, StrictModel
from moodline_records.web.pagination import ResponseModel


class ErasureCreate(StrictModel):
    """The confirmation of an erasure."""

    code: Line = Field(description="The participant's code, to confirm that the right person is meant.")


class ErasureOut(ResponseModel):
    """An erasure and its report."""

    id: UUID
    participant_id: UUID
    requested_at: datetime
    finished_at: datetime | None = Field(description="Set once everything has been verified to be deleted.")
    report: dict[str, Any] | None
