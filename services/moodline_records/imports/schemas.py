"""Response bodies for assessment imports."""

import datetime as dt
from typing import Literal

from pydantic import BaseModel, Field


class ImportRow(BaseModel):
    """One visit of the table, and what importing it does."""

    line: int
    participant: str
    date: dt.date
    hamd: int | None
    ymrs: int | None
    suicide_item: int | None
    outcome: Literal["new", "added_to", "unchanged"]


class ImportReport(BaseModel):
    """How a table was read, and whether it was written."""

    written: bool
    header: list[str]
    columns: dict[str, str] = Field(description="The column that was used for each field.")
    ignored: list[str]
    skipped_rows: int = Field(description="The number of rows with no scores.")
    rows: list[ImportRow]
    problems: list[str] = Field(description="If there is any, nothing is written.")
