"""Request and response bodies for assessments."""

import datetime as dt
from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from moodline.assessments.labels import Label, LabelRule, compute_mood_label
from moodline.assessments.scales import HAMD, SUICIDE_ITEM, YMRS, ScaleError, check_day, check_suicide_item
from moodline.db.models import Assessment
from moodline.infra.crypto.field_encryption import decrypt_field
from moodline.infra.web.errors import StrictModel
from moodline_records.web.pagination import ResponseModel

Items = Annotated[list[Annotated[StrictInt, Field(ge=0, le=8)] | None], Field(max_length=21)]


def _parse_date(value: object) -> dt.date:
    try:
        return dt.date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write it as YYYY-MM-DD") from None


Day = Annotated[dt.date, BeforeValidator(_parse_date)]


class _Ratings(StrictModel):
    hamd: StrictInt | None = None
    ymrs: StrictInt | None = None
    hamd_items: Items | None = None
    ymrs_items: Items | None = None
    suicide_item: StrictInt | None = Field(None, description="HamD item 3, where the other items are not given.")
    note: str | None = Field(None, max_length=10_000)


class AssessmentCreate(_Ratings):
    """A visit's ratings. Give each scale as a total, as items, or both. One scale may be left out."""

    date: Day

    @model_validator(mode="after")
    def _compute_totals(self) -> Self:
        try:
            check_day(self.date)
            self.hamd = HAMD.validate_total(self.hamd, self.hamd_items)
            self.ymrs = YMRS.validate_total(self.ymrs, self.ymrs_items)
            check_suicide_item(self.suicide_item, self.hamd, self.hamd_items)
        except ScaleError as error:
            raise ValueError(str(error)) from None
        if self.hamd_items:
            self.suicide_item = self.hamd_items[SUICIDE_ITEM - 1]
        if self.hamd is None and self.ymrs is None and self.suicide_item is None:
            raise ValueError("give HamD, YMRS or both")
        return self


class AssessmentCorrection(_Ratings):
    """Changes to an assessment. An omitted field is unchanged, and null removes it."""

    date: Day | None = None
    version: int = Field(description="The version that this corrects. If another came since, nothing changes.")


class AssessmentOut(ResponseModel):
    """One version of an assessment."""

    id: UUID
    version: int
    date: dt.date
    hamd: int | None
    ymrs: int | None
    hamd_items: list[int | None] | None
    ymrs_items: list[int | None] | None
    suicide_item: int | Literal["not recorded"]
    note: str | None
    labels: dict[LabelRule, Label | None] = Field(description="Under each published rule. Null with one scale.")
    recording_id: UUID | None = Field(description="The assessment call that it is paired with.")
    author_id: UUID
    blind: bool = Field(description="No one who entered it could see speech scores.")
    entered_at: datetime
    superseded_at: datetime | None

    @classmethod
    def from_row(cls, row: Assessment) -> AssessmentOut:
        """Return the response for row, with its note decrypted."""
        derived: dict[str, object] = {
            "note": decrypt_field(row.sealed_note),
            "labels": {rule: compute_mood_label(row.hamd, row.ymrs, rule) for rule in LabelRule},
        }
        derived["suicide_item"] = "not recorded" if row.suicide_item is None else row.suicide_item
        return cls.model_validate({name: getattr(row, name, None) for name in cls.model_fields} | derived)
