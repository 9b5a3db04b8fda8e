"""Finds a table's header, and streams its rows."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import eq
from pathlib import Path

from bs4 import UnicodeDammit

from moodline.tabular.delimited import SEPARATORS, read_lines
from moodline.tabular.rows import MAX_COLUMNS, MAX_LINES, Lines, Row, TableError, normalize_name

MAX_BYTES = 256 << 20
HEADER_SEARCH_ROWS = 30
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
QUALTRICS_COLUMNS = {"startdate", "enddate", "recordeddate", "responseid"}
FindMissing = Callable[[list[str]], list[str]]
"""Returns the required columns that a candidate header lacks."""


@dataclass(frozen=True)
class Table:
    """A table's header and rows."""

    header: list[str]
    rows: Iterator[Row]
    """Can be read once, and may raise TableError."""
    is_workbook: bool = False
    other_sheets: dict[str, Lines] = field(default_factory=dict)


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """Return the rows under the first line that names every required column."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TableError(f"{path} is larger than {MAX_BYTES >> 20} MiB.")
        content = path.read_bytes()
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}.") from error
    table = parse_table(
        content,
        path,
        lambda header: [name for name in required if normalize_name(name) not in map(normalize_name, header)],
    )
    duplicates = [name for name, count in Counter(map(normalize_name, table.header)).items() if name and count > 1]
    if duplicates:
        raise TableError(f"{path}: the column {duplicates[0]} appears twice.")
    return list(table.rows)


def parse_table(content: bytes, path: Path, find_missing: FindMissing, sheet_title: str | None = None) -> Table:
    """Return the table in a CSV file, or on the one sheet that has it, or on the sheet named sheet_title."""
    if not content.strip():
        raise TableError(f"{path} is empty.")
    if content.startswith(WORKBOOK_SIGNATURES):
        return _parse_workbook(content, path, find_missing, sheet_title)
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    header, lines = _find_header(path, (read_lines(text, separator) for separator in SEPARATORS), find_missing)
    return Table(header, _read_rows(path, header, lines, is_workbook=False))


def _parse_workbook(content: bytes, path: Path, find_missing: FindMissing, sheet_title: str | None) -> Table:
    from moodline.tabular.workbook import open_sheets  # slow to import

    sheets = open_sheets(content, str(path))
    eligible = [sheet for sheet in sheets if (sheet.title == sheet_title if sheet_title else not sheet.is_hidden)]
    if sheet_title and not eligible:
        raise TableError(f"{path} has no sheet {sheet_title}. It has {', '.join(sheet.title for sheet in sheets)}.")
    first_lines = {sheet.title: list(islice(sheet.read_lines(), HEADER_SEARCH_ROWS)) for sheet in eligible}
    matching_sheets = [
        sheet for sheet in eligible if not all(find_missing(cells) for _, cells in first_lines[sheet.title])
    ]
    if len(matching_sheets) > 1:
        titles = " and ".join(sheet.title for sheet in matching_sheets)
        raise TableError(f"{path} has such a table on the sheets {titles}. Put them on one sheet.")
    candidates = [sheet.read_lines() for sheet in matching_sheets] or map(iter, first_lines.values())
    header, lines = _find_header(path, candidates, find_missing)
    other_sheets = {
        sheet.title: sheet.read_lines() for sheet in sheets if sheet is not matching_sheets[0] and not sheet_title
    }
    return Table(header, _read_rows(path, header, lines, is_workbook=True), True, other_sheets)


def _find_header(path: Path, candidates: Iterable[Lines], find_missing: FindMissing) -> tuple[list[str], Lines]:
    nearest_missing = find_missing([])
    nearest_header: list[str] = []
    csv_error = None
    for lines in candidates:
        try:
            for _, cells in islice(lines, HEADER_SEARCH_ROWS):
                if len(cells) > MAX_COLUMNS:
                    continue
                missing = find_missing(cells)
                if not missing:
                    return cells, lines
                if (len(missing), -sum(map(bool, cells))) < (len(nearest_missing), -sum(map(bool, nearest_header))):
                    nearest_missing = missing
                    nearest_header = cells
        except csv.Error as error:  # perhaps only under this separator
            csv_error = csv_error or error
    if csv_error and not nearest_header:
        raise TableError(f"{path} is not valid CSV: {csv_error}.")
    raise TableError(f"{path} has no column named {', '.join(nearest_missing)}.", nearest_header)


def _read_rows(path: Path, header: list[str], lines: Lines, *, is_workbook: bool) -> Iterator[Row]:
    names = [normalize_name(name) for name in header]
    named_width = max(index for index, name in enumerate(header, 1) if name)
    spellings: dict[tuple[str, str], str] = {}
    has_rows = False
    try:
        for line, cells in lines:
            if line > MAX_LINES:
                raise TableError(f"{path} has more than {MAX_LINES:,} lines.")
            if not any(cells) or _repeats_header(cells, names) or (not has_rows and _is_qualtrics_header(cells, names)):
                continue
            missing_cell_count = 0 if is_workbook else max(0, named_width - len(cells))
            row = Row(path, line, dict(zip(names, cells, strict=False)), cells, spellings, missing_cell_count)
            if any(cells[len(names) :]):
                raise row.build_error(
                    f"{len(cells)} cells stand under {len(names)} columns. Quote text that holds a separator."
                )
            has_rows = True
            yield row
    except csv.Error as error:
        raise TableError(f"{path} is not valid CSV: {error}.") from error
    if not has_rows:
        raise TableError(f"{path} has a header but no rows.")


def _repeats_header(cells: list[str], names: list[str]) -> bool:
    return len(cells) == len(names) and all(map(eq, map(normalize_name, cells), names, strict=True))


def _is_qualtrics_header(cells: list[str], names: list[str]) -> bool:
    """Qualtrics writes a row of labels and a row of import ids under the column names."""
    is_labels = any(
        name in QUALTRICS_COLUMNS and normalize_name(cell) == name for name, cell in zip(names, cells, strict=False)
    )
    return is_labels or all(cell.startswith('{"ImportId"') for cell in cells if cell)
