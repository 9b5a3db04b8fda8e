"""Request and response bodies for participants."""

from datetime import datetime
from typing import Annotated
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from moodline.db.models import Participant
from moodline.infra.crypto.field_encryption import decrypt_field
from moodline.infra.web.errors import Line, StrictModel
from moodline.tabular import normalize_name
from moodline.tabular.time_zones import parse_time_zone
from moodline_records.web.pagination import ResponseModel


def _check_time_zone(name: str) -> str:
    return parse_time_zone(name).key


class ParticipantChange(StrictModel):
    """Changes to a participant. An omitted field is unchanged."""

    name: Line | None = None
    record_number: Line | None = None
    time_zone: Annotated[str, AfterValidator(_check_time_zone)] | None = Field(
        None, description="Decides which day a call falls on. Without it, the phone's UTC offset does."
    )


class ParticipantCreate(ParticipantChange):
    """A new participant."""

    code: Line = Field(description="The study's id for this person. It is not encrypted: never use a name.")
    care_team: list[Line] = Field([], max_length=100, description="Account names.")
    synthetic: bool = Field(False, description="Not a real person.")


class ParticipantOut(ResponseModel):
    """A participant."""

    id: UUID
    code: str
    name: str | None
    record_number: str | None
    time_zone: str | None
    synthetic: bool
    created_at: datetime

    @property
    def zone(self) -> ZoneInfo:
        """The participant's time zone, or UTC."""
        return ZoneInfo(self.time_zone or "UTC")

    def matches_search(self, search: str) -> bool:
        """Return whether every word of search is part of the code, name or record number."""
        searchable_text = f"{self.code} {self.name or ''} {self.record_number or ''}"
        return all(normalize_name(word) in normalize_name(searchable_text) for word in search.split())

    @classmethod
    def from_row(cls, row: Participant) -> ParticipantOut:
        """Return the response for row, with its name and record number decrypted."""
        decrypted = {"name": decrypt_field(row.sealed_name), "record_number": decrypt_field(row.sealed_record_number)}
        return cls.model_validate(vars(row) | decrypted)
