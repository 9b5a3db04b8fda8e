"""Participants, their keys, consents and assessments."""

import datetime as dt
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, Index, false, func, text
from sqlalchemy.orm import Mapped, mapped_column

from moodline.assessments.scales import SUICIDE_ITEM
from moodline.db.models.base import AccountId, Base, Id, Now, ParticipantId


class Scope(StrEnum):
    """What a consent permits."""

    ASSESSMENT_CALLS = "assessment_calls"
    PERSONAL_CALLS = "personal_calls"
    ANNOTATION = "annotation"
    RESEARCH = "research"


class Participant(Base):
    """A monitored person. Columns that start with `sealed_` are encrypted with the records key."""

    __tablename__ = "participants"
    __table_args__ = (Index("participants_lower_code_ix", text("lower(code)"), unique=True),)

    id: Mapped[Id]
    code: Mapped[str] = mapped_column(unique=True)
    sealed_name: Mapped[str | None]
    sealed_record_number: Mapped[str | None]
    time_zone: Mapped[str | None]
    synthetic: Mapped[bool]
    pseudonym: Mapped[UUID] = mapped_column(server_default=text("gen_random_uuid()"))
    """For exports, and shown nowhere else."""
    created_at: Mapped[Now]


class ParticipantKey(Base):
    """The age identity that a participant's recordings are encrypted to."""

    __tablename__ = "participant_keys"

    participant_id: Mapped[ParticipantId] = mapped_column(primary_key=True)
    recipient: Mapped[str]
    sealed_identity: Mapped[bytes]
    """An age file, encrypted to the platform's audio key."""


class Erasure(Base):
    """A request to erase a participant. It outlives them, and holds only their random id and row counts."""

    __tablename__ = "erasures"

    id: Mapped[Id]
    participant_id: Mapped[UUID]
    requested_at: Mapped[Now]
    finished_at: Mapped[datetime | None]
    report: Mapped[dict[str, Any] | None]


class Consent(Base):
    """One period of consent. Giving it again after a withdrawal starts a new row."""

    __tablename__ = "consents"
    __table_args__ = (
        Index(None, "participant_id", "scope", unique=True, postgresql_where=text("withdrawn_at IS NULL")),
    )

    id: Mapped[Id]
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    scope: Mapped[Scope]
    granted_at: Mapped[Now]
    effective_from: Mapped[datetime | None] = mapped_column(server_default=func.now())
    """It covers calls that start from then on. Null covers all earlier calls."""
    withdrawn_at: Mapped[datetime | None]


class Assessment(Base):
    """One version of a visit's ratings. A correction adds a row with the same id."""

    __tablename__ = "assessments"
    __table_args__ = (
        Index(None, "participant_id", "date", unique=True, postgresql_where=text("superseded_at IS NULL")),
    )

    id: Mapped[Id]
    version: Mapped[int] = mapped_column(primary_key=True)
    participant_id: Mapped[ParticipantId] = mapped_column(index=True)
    date: Mapped[dt.date]
    hamd: Mapped[int | None]
    ymrs: Mapped[int | None]
    hamd_items: Mapped[list[Any] | None]
    ymrs_items: Mapped[list[Any] | None]
    lone_suicide_item: Mapped[int | None]
    """HamD item 3, if it was given without the other items."""
    sealed_note: Mapped[str | None]
    is_imported: Mapped[bool] = mapped_column(server_default=false())
    """This version came from a bulk import."""
    retracted_by: Mapped[UUID | None] = mapped_column(ForeignKey("accounts.id"))
    author_id: Mapped[AccountId]
    blind: Mapped[bool]
    """Its author could not see speech scores."""
    entered_at: Mapped[Now]
    superseded_at: Mapped[datetime | None]
    recording_id: Mapped[UUID | None]
    """The call that the mood service has paired it with."""

    @property
    def suicide_item(self) -> int | None:
        """The value of HamD item 3, or None if it was not given."""
        return self.hamd_items[SUICIDE_ITEM - 1] if self.hamd_items else self.lone_suicide_item
