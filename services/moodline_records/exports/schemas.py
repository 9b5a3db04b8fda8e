"""Response bodies for exports."""

from pydantic import BaseModel


class ExportList(BaseModel):
    """The number of participants who consent to research, and the path of each file."""

    participants: int
    files: list[str]
