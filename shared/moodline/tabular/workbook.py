"""The sheets of an Excel workbook, as the text that a CSV of each would hold."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain, pairwise

import openpyxl
import xlrd
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from moodline.errors import MoodlineError
from moodline.tabular.rows import MAX_COLUMNS, MAX_LINES, Lines, TableError

MAX_UNPACKED_BYTES = 64 << 20
MAX_SHEETS = 100
MAX_CELLS = 5_000_000
# openpyxl builds these in memory: every part but a sheet, and within a sheet each row and what surrounds the rows.
MAX_SHARED_STRING_TAGS = 1_200_000
MAX_OTHER_TAGS = 200_000
ROW_START = re.compile(rb"<(?:\w{1,20}:)?row[ >]")
UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<]*</f>(<v ?/>|<v></v>)?</c>')  # openpyxl reads it as blank


@dataclass(frozen=True)
class Sheet:
    """One sheet of a workbook."""

    title: str
    is_hidden: bool
    read_lines: Callable[[], Lines]
    """Streams the rows that hold anything, from the start."""


@contextmanager
def _report_damage(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that hold no values
            yield
    except MoodlineError:
        raise
    except Exception as error:  # zip, XML, openpyxl and xlrd share no narrower base
        raise TableError(f"{name} is not an Excel workbook, or it is damaged. Save it as .xlsx or CSV.") from error


def open_sheets(content: bytes, name: str) -> list[Sheet]:
    """Return the sheets of an .xlsx or .xls file. Raise TableError if it is damaged or too large."""
    with _report_damage(name):
        if content.startswith(b"PK"):
            _check_archive(content, name)
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            sources = [
                (worksheet.title, worksheet.sheet_state != "visible", partial(_read_xlsx, worksheet))
                for worksheet in book.worksheets
            ]
        else:
            book = xlrd.open_workbook(
                file_contents=content, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
            )
            sources = [(title, False, partial(_read_xls, book, title)) for title in book.sheet_names()]
    if len(sources) > MAX_SHEETS:
        raise TableError(f"{name} has more than {MAX_SHEETS} sheets.")
    counter = _CellCounter(name)
    return [Sheet(title, is_hidden, partial(counter.number_rows, read)) for title, is_hidden, read in sources]


def _check_archive(content: bytes, name: str) -> None:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise TableError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB. Save it as CSV.")
    for part_name in archive.namelist():
        if not part_name.endswith((".xml", ".rels")) or "calcChain" in part_name or "pivot" in part_name:
            continue
        part = archive.read(part_name)
        is_sheet = "worksheets/" in part_name
        starts = (match.start() for match in ROW_START.finditer(part if is_sheet else b""))
        limit = MAX_SHARED_STRING_TAGS if "sharedStrings" in part_name else MAX_OTHER_TAGS
        for row_count, (start, end) in enumerate(pairwise(chain([0], starts, [len(part)]))):
            if row_count > MAX_LINES or (end - start > limit and part.count(b"<", start, end) > limit):
                raise TableError(f"{name} has too many rows, strings or styles to read. Save it as CSV.")
        if is_sheet and UNCALCULATED.search(part):
            raise TableError(f"{name} has formulas with no result. Open it in a spreadsheet program and save it.")


@dataclass
class _CellCounter:
    """Bounds the work on a workbook, over all of its sheets."""

    name: str
    cell_count: int = 0

    def number_rows(self, read_rows: Callable[[], Iterator[list[str]]]) -> Lines:
        rows = read_rows()
        for line_number in range(1, MAX_LINES):
            try:
                cells = next(rows)
            except StopIteration:
                return
            except Exception:
                with _report_damage(self.name):
                    raise
            self.cell_count += 1 + len(cells)
            if self.cell_count > MAX_CELLS:
                break
            if any(cells):
                yield line_number, cells[:MAX_COLUMNS]
        raise TableError(f"{self.name} has more than {MAX_CELLS:,} cells or {MAX_LINES:,} rows.")


def _read_xlsx(sheet: ReadOnlyWorksheet) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some writers state them wrongly
    for cells in sheet.iter_rows():
        yield ["" if cell.value is None else _format_value(cell.value, cell.number_format) for cell in cells]


def _read_xls(book: xlrd.Book, title: str) -> Iterator[list[str]]:
    sheet = book.sheet_by_name(title)
    book.unload_sheet(title)
    for cells in sheet.get_rows():
        yield [_format_xls_cell(book, cell) if cell.value != "" else "" for cell in cells]


def _format_xls_cell(book: xlrd.Book, cell: xlrd.sheet.Cell) -> str:
    if cell.ctype == xlrd.XL_CELL_DATE:
        return str(xlrd.xldate_as_datetime(cell.value, book.datemode).isoformat())
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code[cell.value])
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return str(bool(cell.value))
    return _format_value(cell.value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)


def _format_value(value: object, number_format: str | None) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        is_zero_padded = number_format and not number_format.strip("0")  # an id such as 007, which Excel holds as 7
        return str(int(value)).zfill(len(number_format or "") if is_zero_padded else 0)
    return str(value).strip()
