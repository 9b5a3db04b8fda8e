"""Request and response bodies for alerts."""

import datetime as dt
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field, StringConstraints

from moodline.db.models import AlertEventType, AlertStatus, Channel
from moodline.infra.web.errors import StrictModel
from moodline.mood.validation.alerts import Tally
from moodline_records.web.pagination import ResponseModel


class Acknowledgement(StrictModel):
    """An optional note on an acknowledged alert."""

    note: str | None = Field(None, max_length=10_000)


class Dismissal(StrictModel):
    """The reason for dismissing an alert."""

    note: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
    """Why the alert needs no action."""


class AlertEventOut(ResponseModel):
    """An event in an alert's history."""

    type: AlertEventType
    at: datetime
    author_id: UUID | None
    author: str | None = Field(description="The account's name. Null if the platform caused the event.")
    description: str | None


class DeliveryOut(ResponseModel):
    """An attempt to send one message."""

    channel: Channel
    recipient: str | None = Field(description="The account's name. Null for the webhook, or if there was no recipient.")
    at: datetime
    error: str | None = Field(description="Null if the mail server or the receiver accepted the message.")


class AlertOut(ResponseModel):
    """An alert. The fields from `kind` to `occurred_at` keep the values that raised it."""

    id: UUID
    participant_id: UUID
    participant_code: str
    kind: str
    direction: str | None
    urgent: bool
    summary: str
    evidence: dict[str, Any]
    occurred_at: datetime
    date: dt.date = Field(description="The date of `occurred_at` for the participant.")
    raised_at: datetime
    escalated_at: datetime | None
    pages: bool = Field(description="False if it is only shown, such as an alert from imported history.")
    status: AlertStatus
    change: str | None = Field(description="The latest correction or retraction of the rating behind it.")
    handled_at: datetime | None
    handled_by: UUID | None
    handled_by_name: str | None
    note: str | None
    events: list[AlertEventOut] = Field(description="Oldest first.")
    deliveries: list[DeliveryOut] = Field(description="The last 10 attempts, newest first; `/deliveries` has all.")


class SpeechAlertStatus(BaseModel):
    """Whether speech alerts are shown, and how they compare with the site's ratings."""

    shown: bool = Field(description="False while they are in shadow: recorded, but seen by no one.")
    against_ratings: Tally


class SpeechAlertChange(StrictModel):
    """A request to show or hide speech alerts."""

    shown: bool
    against_ratings: Tally | None = Field(None, description="To switch on, send back the figures that you have read.")
