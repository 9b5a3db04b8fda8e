"""Annotation clips, their assignments, and the trainings that use their ratings."""

from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, Identity, Index
from sqlalchemy.orm import Mapped, mapped_column

from moodline.db.models.base import AccountId, Base, Id, Now, ParticipantId, RecordingId
from moodline.db.models.mood import TrainingState


class Verdict(StrEnum):
    """An inspector's decision on a clip."""

    ACCEPTED = "accepted"
    NOISE = "noise"
    LITTLE_SPEECH = "little_speech"
    OFF_PHONE = "off_phone"
    EMOTION_CHANGES = "emotion_changes"
    IDENTIFYING = "identifying"


class WithholdingReason(StrEnum):
    """Why a selected clip has not been released."""

    SWITCHED_OFF = "switched_off"
    QUOTA = "quota"
    NO_CONSENT = "no_consent"
    AUDIO_GONE = "audio_gone"


class AssignmentPurpose(StrEnum):
    """Why a clip is assigned to a listener."""

    INSPECT = "inspect"
    WARM_UP = "warm_up"
    RATE = "rate"


class Clip(Base):
    """A segment of a recording that was selected for annotation."""

    __tablename__ = "clips"
    __table_args__ = (Index(None, "recording_id", "start_s", unique=True),)

    id: Mapped[Id]
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    recording_id: Mapped[RecordingId]
    start_s: Mapped[float]
    end_s: Mapped[float]
    seed: Mapped[int]
    ratings_wanted: Mapped[int]
    object_name: Mapped[str | None]
    """Set from the clip's release until it is rejected or expires."""
    released_at: Mapped[datetime | None]
    withheld: Mapped[WithholdingReason | None]
    verdict: Mapped[Verdict | None]


class ClipCount(Base):
    """The number of a participant's clips ever released. Records cannot write it, so cannot reset the quota."""

    __tablename__ = "clip_counts"

    participant_id: Mapped[ParticipantId] = mapped_column(primary_key=True)
    released: Mapped[int]


class Assignment(Base):
    """One account's permission to hear one clip, and its answer."""

    __tablename__ = "assignments"
    __table_args__ = (Index(None, "account_id", "position"),)

    id: Mapped[Id]
    position: Mapped[int] = mapped_column(BigInteger, Identity())
    clip_id: Mapped[UUID] = mapped_column(ForeignKey("clips.id", ondelete="CASCADE"), index=True)
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    account_id: Mapped[AccountId]
    purpose: Mapped[AssignmentPurpose]
    assigned_at: Mapped[Now]
    done_at: Mapped[datetime | None]
    activation: Mapped[int | None]
    valence: Mapped[int | None]


class EmotionTraining(Base):
    """A request to train or compare an emotion model, and its result."""

    __tablename__ = "emotion_trainings"

    id: Mapped[Id]
    requested_at: Mapped[Now]
    requested_by: Mapped[AccountId]
    request: Mapped[dict[str, Any]]
    state: Mapped[TrainingState]
    message: Mapped[str | None]
    model_version: Mapped[str | None] = mapped_column(ForeignKey("emotion_models.version"))
    comparison: Mapped[dict[str, Any] | None]
