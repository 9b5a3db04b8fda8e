"""Response bodies for the study overview."""

from datetime import date
from typing import Annotated
from uuid import UUID

from fastapi import Query
from pydantic import BaseModel, Field

from moodline_records.recordings.schemas import RecordingOut
from moodline_records.web.pagination import ResponseModel

WeekCount = Annotated[int, Query(ge=1, le=520, description="The number of weeks, ending with the current one.")]


class DeviceModelQuality(ResponseModel):
    """Recording quality for one device model."""

    model: str
    participants: int
    calls: int
    unscored: int
    clipped_share: float | None = Field(description="This and the next two are means over calls.")
    rms: float | None
    snr_db: float | None


class WeekCoverage(BaseModel):
    """Coverage in one week."""

    monday: date
    enrolled: int = Field(description="Participants with a phone.")
    heard: int = Field(0, description="Participants with a call that was analysed.")
    calls: int = 0
    assessed: int = Field(0, description="Participants with an assessment.")


class StudySummary(BaseModel):
    """Recording quality and coverage."""

    phone_models: list[DeviceModelQuality]
    weeks: list[WeekCoverage]


class FailedUpload(RecordingOut):
    """A recording that ended without a score."""

    participant_id: UUID
    participant_code: str
