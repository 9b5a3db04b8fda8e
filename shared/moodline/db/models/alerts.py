"""Alerts, their events, and their delivery."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any
from uuid import UUID

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from moodline.db.models.base import Base, Id, Now, ParticipantId, Serial

OptionalAccountId = Annotated[UUID | None, mapped_column(ForeignKey("accounts.id"))]


class AlertStatus(StrEnum):
    """The state of an alert. Every status but `open` is final."""

    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    DISMISSED = "dismissed"
    CLEARED = "cleared"
    """Its cause is gone: the device is back or replaced, a rating was corrected, or late calls outweighed it."""
    PAST = "past"
    """Found in imported history, and superseded by later data."""


HANDLED_STATUSES = (AlertStatus.ACKNOWLEDGED, AlertStatus.DISMISSED)


class Alert(Base):
    """An alert. No service has the privilege to update the columns that describe why it was raised."""

    __tablename__ = "alerts"
    __table_args__ = (Index(None, "status", "raised_at", "id"),)

    id: Mapped[Id]
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    kind: Mapped[str]
    """An `AlertKind`."""
    direction: Mapped[str | None]
    since: Mapped[datetime]
    until: Mapped[datetime]
    """The end of the period that it covers, which moves while an episode lasts."""
    occurred_at: Mapped[datetime]
    summary: Mapped[str]
    evidence: Mapped[dict[str, Any]]
    urgent: Mapped[bool]
    shadow: Mapped[bool]
    from_history: Mapped[bool]
    status: Mapped[AlertStatus]
    raised_at: Mapped[Now]
    paging_from: Mapped[datetime | None]
    """Null for an alert that is shown but not sent to anyone."""
    escalated_at: Mapped[datetime | None]
    handled_at: Mapped[datetime | None]
    handled_by: Mapped[OptionalAccountId]
    sealed_note: Mapped[str | None]


class AlertEventType(StrEnum):
    """What happened to an alert."""

    RAISED = "raised"
    SHOWN = "shown"
    RATING_CHANGED = "rating_changed"
    RATING_RETRACTED = "rating_retracted"
    ESCALATED = "escalated"
    ACKNOWLEDGED = "acknowledged"
    DISMISSED = "dismissed"
    CLEARED = "cleared"
    PAST = "past"


class AlertEvent(Base):
    """An event in an alert's history. No service has the privilege to update or delete a row."""

    __tablename__ = "alert_events"

    id: Mapped[Serial]
    alert_id: Mapped[UUID] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), index=True)
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    type: Mapped[AlertEventType]
    at: Mapped[Now]
    author_id: Mapped[OptionalAccountId]
    """Null if the platform caused the event."""
    description: Mapped[str | None]


class RatingCheck(Base):
    """The last version of an assessment that has been checked for alerts."""

    __tablename__ = "rating_checks"

    assessment_id: Mapped[UUID] = mapped_column(primary_key=True)
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    version: Mapped[int]
    is_retracted: Mapped[bool]


class Channel(StrEnum):
    """A way of delivering alerts."""

    EMAIL = "email"
    WEBHOOK = "webhook"


class ChannelState(Base):
    """A channel's state, written periodically by the mood service, which alone has the channel's settings."""

    __tablename__ = "channel_states"

    channel: Mapped[Channel] = mapped_column(primary_key=True)
    is_configured: Mapped[bool]
    heartbeat_at: Mapped[datetime]


class Delivery(Base):
    """One attempt to send one message to one recipient."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "channel", "id"),)

    id: Mapped[Serial]
    alert_id: Mapped[UUID | None] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), index=True)
    """Null for a test message."""
    participant_id: Mapped[UUID | None] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"), index=True)
    channel: Mapped[Channel]
    recipient_id: Mapped[OptionalAccountId]
    """Null for the webhook, and for an email that had no recipient."""
    at: Mapped[Now]
    error: Mapped[str | None]
    """Null if the server accepted the message."""
