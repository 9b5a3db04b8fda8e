"""One row of a table, and the parsing of its cells."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from moodline.errors import MoodlineError

NO_VALUE = {"", "na", "n/a", "null", "nan", "none", "-", "."}
MAX_COLUMNS = 5000
MAX_LINES = 1_100_000  # more than an Excel sheet has, blank rows included
Lines = Iterator[tuple[int, list[str]]]
"""Each row's line number and cells."""


class TableError(MoodlineError):
    """A table cannot be read."""

    def __init__(self, message: str, header: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.header = list(header)
        """If required columns are missing, the closest candidate for the header."""


@lru_cache(maxsize=16384)
def normalize_name(name: str) -> str:
    """Return name in lower case without punctuation, so that `HAM-D`, `Ham D` and `hamd` are equal."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name)).lower()


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. `cells` is keyed by normalized column name."""

    table: Path
    line: int
    cells: Mapping[str, str]
    ordered_cells: Sequence[str]
    """The cells by position, for columns that share a name."""
    spellings: dict[tuple[str, str], str]
    """The first spelling of each identifier, shared by the rows of a table."""
    missing_cell_count: int = 0
    """How many of the header's columns a CSV line has no cell for."""

    def require_all_cells(self) -> None:
        """Raise TableError if the line is short, since its values may then stand under the wrong columns."""
        if self.missing_cell_count:
            expected = len(self.ordered_cells) + self.missing_cell_count
            raise self.build_error(
                f"it has {len(self.ordered_cells)} cells for {expected} columns. "
                "Give it a separator for each empty cell."
            )

    def build_error(self, problem: str) -> TableError:
        """Return an error that names this row's table and line."""
        return TableError(f"{self.table}, line {self.line}: {problem}")

    def get(self, column: str) -> str:
        """Return the cell's text without invisible characters, which would split one identifier into two."""
        text = self.cells.get(normalize_name(column), "")
        if text.isascii() and (text.replace("-", "").isalnum() or not text):
            return text
        # Excel users write ="007" or '007 to keep a number as text.
        text = re.sub(r'^="(.*)"$|^\'(\d+)$', r"\1\2", unicodedata.normalize("NFKC", text))
        return " ".join(
            "".join(character for character in text if character.isprintable() or character.isspace()).split()
        )

    def get_text(self, column: str) -> str:
        """Return the cell's text. Raise TableError if it is empty."""
        value = self.get(column)
        if not value:
            raise self.build_error(f"{column} is empty.")
        return value

    def get_identifier(self, column: str, *, ignore_case: bool = False) -> str:
        """Return the cell as an identifier. Raise TableError for a second spelling, such as `7` beside `007`."""
        text = re.sub(r"^(\d+)[.,]0+$", r"\1", self.get_text(column))  # 101.0, from a program that took it for a number
        first_spelling = self.spellings.setdefault((column, text.casefold().lstrip("0")), text)
        if first_spelling != text and not (ignore_case and first_spelling.casefold() == text.casefold()):
            raise self.build_error(f"the {column} {text} is also written {first_spelling}. Use one spelling.")
        return first_spelling

    def parse_optional_number(self, column: str, low: float = 0, high: float = math.inf) -> float | None:
        """Return the cell as a number from low to high, or None if it is blank."""
        text = self.get(column)
        if text.lower() in NO_VALUE:
            return None
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise self.build_error(f"{column} is {text!r}, which is not a number.") from None
        if not low <= value <= high or math.isinf(value):
            raise self.build_error(f"{column} is {text}, outside {low:g} to {high:g}.")
        return value

    def parse_optional_count(self, column: str, high: int) -> int | None:
        """Return the cell as an integer from 0 to high, or None if it is blank."""
        value = self.parse_optional_number(column, 0, high)
        if value is not None and not value.is_integer():
            raise self.build_error(f"{column} is {value:g}, which is not a whole number.")
        return None if value is None else int(value)

    def parse_number(self, column: str, low: float = 0, high: float = math.inf) -> float:
        """Return the cell as a number from low to high. Raise TableError if it is blank."""
        value = self.parse_optional_number(column, low, high)
        if value is None:
            raise self.build_error(f"{column} is empty.")
        return value

    def resolve_file(self, column: str = "file") -> Path:
        """Return the existing file that the cell names relative to the table, with either kind of slash."""
        self.get_text(column)
        path = self.table.parent / self.cells[normalize_name(column)].replace("\\", "/")
        if not path.is_file():
            raise self.build_error(f"there is no file {path}.")
        return path


def escape_formula(text: str) -> str:
    """Return text, prefixed with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text
