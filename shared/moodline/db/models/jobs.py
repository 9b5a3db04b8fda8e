"""Pending jobs, and the bookkeeping of backups and restores."""

from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from moodline.db.models.base import Base, Now, Serial


class Task(StrEnum):
    """The type of a job. Each value starts with the name of the service that runs it."""

    GENERATE_KEY = "preprocessing.mint_key"
    DISCARD = "preprocessing.discard"
    EXPIRE_AUDIO = "preprocessing.expire_audio"
    ERASE = "preprocessing.erase"
    WRITE_REVOCATION = "preprocessing.enter_in_ledger"
    PREPARE = "preprocessing.prepare"
    RELEASE_CLIPS = "preprocessing.release_clips"
    WITHDRAW_CLIPS = "preprocessing.withdraw_clips"
    MEASURE = "features.measure"
    PUBLISHED_RHYTHM = "features.published_rhythm"
    SCORE_EMOTION = "emotion.score"
    TRAIN_EMOTION = "emotion.train"
    SELECT_CLIPS = "mood.select_clips"
    SCORE_MOOD = "mood.score"
    TRAIN_MOOD = "mood.train"
    CHECK_DEVICES = "mood.watch_phones"
    CHECK_RATINGS = "mood.check_ratings"
    REVIEW_ALERTS = "mood.review_alerts"
    ESCALATE = "mood.escalate"
    SEND_EMAIL = "mood.send_email"
    POST_WEBHOOK = "mood.notify"

    @property
    def queue(self) -> str:
        """The value of `Job.queue` for this task."""
        return ALERT_QUEUE if self in ALERT_TASKS else self.split(".")[0]


ALERT_QUEUE = "alerts"
"""Polled by a separate process of the mood service, so that alerts wait for neither speech jobs nor Redis."""
ALERT_TASKS = (Task.CHECK_RATINGS, Task.REVIEW_ALERTS, Task.ESCALATE, Task.SEND_EMAIL, Task.POST_WEBHOOK)
STAGES = (Task.PREPARE, Task.MEASURE, Task.SCORE_EMOTION)
TRAININGS = (Task.TRAIN_EMOTION, Task.TRAIN_MOOD)


class Job(Base):
    """A unit of pending work. Its row is deleted in the transaction that stores its result."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "queue", "priority", "due_at"),)

    id: Mapped[Serial]
    task: Mapped[Task]
    queue: Mapped[str]
    priority: Mapped[int]
    """Lower runs first."""
    due_at: Mapped[datetime]
    first_due_at: Mapped[datetime | None]
    """Set by the first attempt, which advances `due_at`."""
    attempts: Mapped[int]
    last_error: Mapped[str | None]
    """The class name of the exception that ended its last attempt."""
    participant_id: Mapped[UUID | None] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"), index=True)
    recording_id: Mapped[UUID | None] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"), index=True)
    object_name: Mapped[str | None] = mapped_column(index=True)
    inputs: Mapped[dict[str, Any] | None]
    """Ids; for a pipeline stage, the names of the objects that the previous stage wrote."""


class Backup(Base):
    """A backup that finished with no missing object."""

    __tablename__ = "backups"

    name: Mapped[str] = mapped_column(primary_key=True)
    finished_at: Mapped[Now]


class Revocation(Base):
    """An entry of the revocation log that this database already reflects."""

    __tablename__ = "revocations"

    name: Mapped[str] = mapped_column(primary_key=True)
