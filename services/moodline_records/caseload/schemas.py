"""Request and response bodies for the caseload."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from moodline_records.alerts.schemas import AlertOut
from moodline_records.participants.schemas import ParticipantOut
from moodline_records.web.pagination import ResponseModel


class AttentionLevel(StrEnum):
    """How much attention a participant needs, in descending order. No value means that they are euthymic."""

    URGENT = "urgent"
    ALERT = "alert"
    NO_DATA = "no_data"
    FOLLOWED = "followed"
    NO_ALERT = "no_alert"


class DayScore(BaseModel):
    """The mean mood score of one day."""

    day: date
    score: float


class LastAssessment(ResponseModel):
    """The date and totals of the latest assessment."""

    date: date
    hamd: int | None
    ymrs: int | None


class CaseloadEntry(BaseModel):
    """One participant's row in the caseload."""

    participant: ParticipantOut
    standing: AttentionLevel
    reasons: list[str] = Field(description="Why, in words.")
    alerts: list[AlertOut] = Field(description="The open ones.")
    trend: list[DayScore] = Field(description="The mean mood score of each day with one, over 8 weeks.")
    recent_score: float | None = Field(description="The mean of the last 7 days of the trend.")
    last_call_at: datetime | None
    last_assessment: LastAssessment | None
    has_phone: bool
    phone_quiet: bool


class Caseload(BaseModel):
    """A page of the caseload."""

    items: list[CaseloadEntry]
    next: str | None = Field(description="Pass as `after` for the next page. Null on the last.")
    counts: dict[AttentionLevel, int] = Field(description="Before any search or filter.")
    speech_alerts_shown: bool
    paging_problems: list[str] = Field(description="Why nobody is being paged. Empty if paging works.")
    backup_alert_count: int = Field(description="Open alerts that the caller owns outside their care teams.")


CaseloadFilter = AttentionLevel | Literal["all", "attention", "quiet"]


@dataclass(frozen=True)
class CaseloadQuery:
    """The query parameters that filter and paginate the caseload."""

    search: Annotated[str, Query(max_length=200, description="Part of a code, name or record number.")] = ""
    show: CaseloadFilter = "all"
    after: Annotated[int, Query(ge=0)] = 0
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
