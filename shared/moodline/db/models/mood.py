"""Mood models, and the switch for speech alerts."""

from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, ForeignKey, Uuid
from sqlalchemy.orm import Mapped, mapped_column

from moodline.db.models.base import AccountId, Base, Id, Now, Serial


class TrainingState(StrEnum):
    """The state of a training."""

    TRAINING = "training"
    TRAINED = "trained"
    FAILED = "failed"


class TrainedMoodModel(Base):
    """A request to train a mood model, and its result."""

    __tablename__ = "mood_models"

    id: Mapped[Id]
    requested_at: Mapped[Now]
    requested_by: Mapped[AccountId]
    published_systems: Mapped[bool]
    state: Mapped[TrainingState]
    emotion_model_version: Mapped[str | None] = mapped_column(ForeignKey("emotion_models.version"))
    label_rule: Mapped[str | None]
    participant_ids: Mapped[list[UUID] | None] = mapped_column(ARRAY(Uuid), deferred=True)
    """The training participants. The report's "Person 1" is the first."""
    parameters: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    results: Mapped[dict[str, Any] | None]
    report: Mapped[str | None] = mapped_column(deferred=True)

    @property
    def fit_tasks(self) -> list[str]:
        """The tasks (manic, depressed) for which the model passed validation."""
        return [task for task, result in (self.results or {}).items() if result["fit_for_use"]]


class MoodModelActivation(Base):
    """The mood model for calls that start after `at`, so that no call is scored by a model trained on it."""

    __tablename__ = "mood_model_activations"

    id: Mapped[Serial]
    model_id: Mapped[UUID | None] = mapped_column(ForeignKey("mood_models.id"))
    """None turns probabilities off."""
    at: Mapped[Now]
    account_id: Mapped[AccountId]


class SpeechAlertSwitch(Base):
    """A change of whether speech alerts are shown. The last row applies; with none, they are in shadow."""

    __tablename__ = "speech_alert_switches"

    id: Mapped[Serial]
    shown: Mapped[bool]
    at: Mapped[Now]
    account_id: Mapped[AccountId]
    tally: Mapped[dict[str, Any]]
    """The alert statistics that were displayed when the switch was set."""
