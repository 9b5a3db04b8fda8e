"""Request and response bodies for devices."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, Field

from moodline.infra.web.errors import StrictModel
from moodline_records.web.pagination import ResponseModel


class EnrolmentCodeCreate(StrictModel):
    """The options of a new enrolment code."""

    valid_for_minutes: int = Field(24 * 60, ge=1, le=14 * 24 * 60)
    device_id: UUID | None = Field(None, description="A revoked device to enrol again, which keeps its baseline.")


class EnrolmentCodeOut(BaseModel):
    """An enrolment code, and where to use it."""

    code: str = Field(description="Shown once, and valid for one device.")
    ingest_url: str
    expires_at: datetime


class DeviceOut(ResponseModel):
    """An enrolled device."""

    id: UUID
    model: str
    channel: int | None = Field(description="The participant's channel. Null if the device records them alone.")
    enrolled_at: datetime
    revoked_at: datetime | None
    last_heartbeat_at: datetime | None
    clock_error_s: float | None
    queued_recordings: int | None
