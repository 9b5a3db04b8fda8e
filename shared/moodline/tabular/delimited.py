"""Reads the records of a CSV file."""

import csv
import io
import re
from collections.abc import Iterator

from moodline.tabular.rows import Lines

SEPARATORS = ",;\t|"
MAX_LINE_CHARACTERS = 1 << 20


def read_lines(text: str, separator: str) -> Lines:
    """Yield each record of text. Raise csv.Error for a quotation mark that is not closed, or an oversized line."""
    raw_lines: list[str] = []

    def record_lines() -> Iterator[str]:
        for raw_line in io.StringIO(text, newline=""):
            if len(raw_line) > MAX_LINE_CHARACTERS:
                raise csv.Error(f"line {line_number} has more than {MAX_LINE_CHARACTERS:,} characters")
            raw_lines.append(raw_line)
            yield raw_line

    width = 1
    line_number = 1
    for cells in csv.reader(record_lines(), delimiter=separator, skipinitialspace=True):
        width = max(width, len(cells))
        may_be_unclosed = len(raw_lines) > 1 or raw_lines[0].count('"') % 2
        if may_be_unclosed and width > 1 and _has_unclosed_quote(raw_lines, cells, separator, width):
            raise csv.Error(f"a quotation mark on line {line_number} is not closed, and takes in the cells after it")
        yield line_number, [cell.strip() for cell in cells]
        line_number += len(raw_lines)
        raw_lines.clear()


def _has_unclosed_quote(raw_lines: list[str], cells: list[str], separator: str, width: int) -> bool:
    try:
        list(csv.reader(raw_lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Two stray quotation marks close each other, around whole rows. In prose, a space and a word follow a separator.
    data_separator = re.compile(rf"{re.escape(separator)}(?! [a-z]{{2}})")
    return len(raw_lines) > 1 and any(len(data_separator.findall(cell)) >= width - 1 for cell in cells)
