"""Devices, their uploads and their recordings."""

from datetime import datetime, timedelta, timezone
from enum import StrEnum
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from moodline.db.models.base import Base, Id, Now, ParticipantId
from moodline.mood.history import CallKind


class RecordingState(StrEnum):
    """A recording's position in the pipeline."""

    RECEIVED = "received"
    PREPARED = "prepared"
    MEASURED = "measured"
    ANALYSED = "analysed"
    SCORED = "scored"
    UNSCORED = "unscored"
    """Analysis ended without a result; `Recording.reason` says why."""
    FAILED = "failed"
    """Its worker failed on it MAX_ATTEMPTS times."""


STATES_WITH_EMOTION = (RecordingState.ANALYSED, RecordingState.SCORED)


class EnrolmentCode(Base):
    """The digest of a single-use code that enrols a device."""

    __tablename__ = "enrolment_codes"

    digest: Mapped[str] = mapped_column(primary_key=True)
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    expires_at: Mapped[datetime]
    device_id: Mapped[UUID | None] = mapped_column(ForeignKey("devices.id", ondelete="CASCADE"))
    """A revoked device that the code enrols again, with its baseline."""


class Device(Base):
    """An enrolled source of recordings."""

    __tablename__ = "devices"

    id: Mapped[Id]
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    token_digest: Mapped[str] = mapped_column(unique=True)
    model: Mapped[str]
    channel: Mapped[int | None]
    enrolled_at: Mapped[Now]
    reenrolled_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    last_heartbeat_at: Mapped[datetime | None]
    clock_error_s: Mapped[float | None]
    queued_recordings: Mapped[int | None]


class Upload(Base):
    """A tus upload. Its parts are separate objects until the last one arrives."""

    __tablename__ = "uploads"

    id: Mapped[Id]
    device_id: Mapped[UUID] = mapped_column(ForeignKey("devices.id", ondelete="CASCADE"), index=True)
    declaration: Mapped[dict[str, Any]]
    tus_metadata: Mapped[str]
    length: Mapped[int]
    offset: Mapped[int]
    parts: Mapped[list[Any]]
    expires_at: Mapped[datetime] = mapped_column(index=True)


class Recording(Base):
    """An accepted upload."""

    __tablename__ = "recordings"
    __table_args__ = (
        Index(None, "participant_id", "started_at", "id"),
        Index(None, "device_id", "received_at"),
        Index(None, "state", "received_at", "id", postgresql_where=text("state IN ('failed', 'unscored')")),
    )

    id: Mapped[Id]
    participant_id: Mapped[ParticipantId]
    device_id: Mapped[UUID] = mapped_column(ForeignKey("devices.id", ondelete="CASCADE"))
    kind: Mapped[CallKind]
    started_at: Mapped[datetime] = mapped_column(index=True)
    utc_offset_s: Mapped[int]
    received_at: Mapped[Now]
    clock_error_s: Mapped[float | None]
    time_suspect: Mapped[bool]
    excluded: Mapped[bool] = mapped_column(default=False)
    """Set by a clinician, for example because someone else was speaking."""
    sha256: Mapped[str]
    size: Mapped[int]
    object_name: Mapped[str | None]
    """None once the audio is gone."""
    state: Mapped[RecordingState]
    reason: Mapped[str | None]
    """An `UnscoredReason`."""
    message: Mapped[str | None]

    def get_local_start(self, time_zone: str | None) -> datetime:
        """Return the start time in time_zone, or at the device's UTC offset if that is None."""
        zone = ZoneInfo(time_zone) if time_zone else timezone(timedelta(seconds=self.utc_offset_s))
        return self.started_at.astimezone(zone)
