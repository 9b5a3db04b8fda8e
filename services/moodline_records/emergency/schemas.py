"""Request and response bodies for emergency access."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints

from moodline.infra.web.errors import Line, StrictModel
from moodline_records.web.pagination import ResponseModel

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=10, max_length=2000)]


class EmergencyAccessCreate(StrictModel):
    """Which participant to open, and why."""

    participant_code: Line
    reason: Reason


class EmergencyOut(ResponseModel):
    """An emergency access."""

    id: UUID
    account: str
    participant_id: UUID
    reason: str
    opened_at: datetime
    expires_at: datetime
    reviewed_at: datetime | None
