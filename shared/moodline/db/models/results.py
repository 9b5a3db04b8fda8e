"""The results of the pipeline, and the emotion models that produced them."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from sqlalchemy import ForeignKey, Index, false, text
from sqlalchemy.orm import Mapped, mapped_column

from moodline.assessments.labels import LabelRule
from moodline.audio.status import Status
from moodline.db.models.base import Base, Now, ParticipantId, RecordingId, Serial

ModelVersion = Annotated[str, mapped_column(ForeignKey("emotion_models.version"))]
Revision = Annotated[int, mapped_column(server_default="1")]
"""A `PIPELINE_REVISION`. The default labels what the previous release writes while an upgrade is under way."""


class RegisteredModel(Base):
    """An emotion model in the registry."""

    __tablename__ = "emotion_models"

    version: Mapped[str] = mapped_column(primary_key=True)
    card: Mapped[dict[str, Any]]
    object_name: Mapped[str]
    registered_at: Mapped[Now]
    registered_by: Mapped[UUID | None] = mapped_column(ForeignKey("accounts.id"))
    """None for the model that the platform was installed with."""


class ModelActivation(Base):
    """An activation of an emotion model. The last row that is not rolled back names the active model."""

    __tablename__ = "model_activations"

    id: Mapped[Serial]
    model_version: Mapped[ModelVersion]
    activated_at: Mapped[Now]
    activated_by: Mapped[UUID | None] = mapped_column(ForeignKey("accounts.id"))
    rolled_back_at: Mapped[datetime | None]


class Measurement(Base):
    """A recording's results that do not depend on the emotion model."""

    __tablename__ = "measurements"

    recording_id: Mapped[RecordingId] = mapped_column(primary_key=True)
    pipeline_version: Mapped[str]
    status: Mapped[Status]
    message: Mapped[str | None]
    duration_s: Mapped[float | None]
    channels: Mapped[int | None]
    channel: Mapped[int | None]
    clipped_share: Mapped[float | None]
    rms: Mapped[float | None]
    snr_db: Mapped[float | None]
    speech: Mapped[list[Any]]
    rhythm_set: Mapped[str | None]
    rhythm: Mapped[dict[str, Any] | None]
    published_rhythm: Mapped[dict[str, Any] | None]
    """Rhythm by the published front ends, computed when a report first needs it."""
    prosody: Mapped[dict[str, Any] | None]
    conditions: Mapped[dict[str, Any] | None]


class KeptFeatures(Base):
    """A stored feature set of a recording, as MOODLINE_KEEP_FEATURES requests."""

    __tablename__ = "kept_features"

    recording_id: Mapped[RecordingId] = mapped_column(primary_key=True)
    feature_set: Mapped[str] = mapped_column(primary_key=True)
    object_name: Mapped[str]


class Emotion(Base):
    """A recording's scores under one model and revision. With no segments, it records that rescoring failed."""

    __tablename__ = "emotions"

    recording_id: Mapped[RecordingId] = mapped_column(primary_key=True)
    model_version: Mapped[ModelVersion] = mapped_column(primary_key=True)
    revision: Mapped[Revision] = mapped_column(primary_key=True)
    pipeline_version: Mapped[str]
    activation: Mapped[float | None]
    valence: Mapped[float | None]
    segments: Mapped[list[Any]]
    profile: Mapped[dict[str, Any] | None]


class ShownModel(Base):
    """The emotion model and revision whose scores are shown for a participant, until all calls are rescored."""

    __tablename__ = "timelines"

    participant_id: Mapped[ParticipantId] = mapped_column(primary_key=True)
    model_version: Mapped[ModelVersion]
    revision: Mapped[Revision]


class MoodScore(Base):
    """One version of a call's mood score. What a clinician was shown is superseded, never changed."""

    __tablename__ = "mood_scores"
    __table_args__ = (
        Index(
            None,
            "recording_id",
            "model_version",
            "revision",
            unique=True,
            postgresql_where=text("superseded_at IS NULL"),
        ),
        Index("mood_scores_frozen_ix", "recording_id", postgresql_where=text("is_frozen")),
    )

    id: Mapped[Serial]
    recording_id: Mapped[RecordingId] = mapped_column(index=True)
    model_version: Mapped[ModelVersion]
    revision: Mapped[Revision]
    is_frozen: Mapped[bool] = mapped_column(server_default=false())
    """It is from an earlier revision, and stays on the timeline because the call could not be analysed again."""
    label_rule: Mapped[LabelRule]
    point: Mapped[dict[str, Any]]
    """The fields of `moodline.mood.scoring.CallScore`, and any mood model's probabilities."""
    created_at: Mapped[Now]
    superseded_at: Mapped[datetime | None]
