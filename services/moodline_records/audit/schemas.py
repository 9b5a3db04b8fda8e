"""Response bodies for the audit trail."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from moodline.domain.audit import Action
from moodline_records.web.pagination import ResponseModel


class EventOut(ResponseModel):
    """An audit event."""

    id: int
    at: datetime
    action: Action
    outcome: str = Field(description="`allowed`, or the error code of the rejection.")
    account_id: UUID | None
    device_id: UUID | None
    participant_id: UUID | None
    object_id: str | None
    client: str | None


class AccessSummary(ResponseModel):
    """The events of one account, action and outcome."""

    account_name: str | None
    action: str
    outcome: str
    event_count: int
    first_at: datetime
    last_at: datetime
