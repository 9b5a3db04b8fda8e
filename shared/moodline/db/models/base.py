"""The declarative base, and column types that several tables use."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, DateTime, Double, Enum, ForeignKey, MetaData, SQLColumnExpression, Text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, mapped_column

type IdExpression = UUID | SQLColumnExpression[UUID] | SQLColumnExpression[UUID | None]
"""An id in a query: a value, a column or a parameter."""


def get_utc_now() -> datetime:
    """Return the current time in UTC."""
    return datetime.now(UTC)


class Base(DeclarativeBase):
    """The base class of every table."""

    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pk",
            "fk": "%(table_name)s_%(column_0_name)s_fk",
            "uq": "%(table_name)s_%(column_0_N_name)s_uq",
            "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: DateTime(timezone=True),
        StrEnum: Enum(
            StrEnum,
            native_enum=False,
            length=40,
            values_callable=lambda enum_class: [member.value for member in enum_class],
        ),
        dict[str, Any]: JSONB(none_as_null=True),
        list[Any]: JSONB(none_as_null=True),
    }


Id = Annotated[UUID, mapped_column(primary_key=True, default=uuid4)]
Serial = Annotated[int, mapped_column(BigInteger, primary_key=True)]
Now = Annotated[datetime, mapped_column(default=get_utc_now)]
ParticipantId = Annotated[UUID, mapped_column(ForeignKey("participants.id", ondelete="CASCADE"))]
RecordingId = Annotated[UUID, mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"))]
AccountId = Annotated[UUID, mapped_column(ForeignKey("accounts.id"))]
