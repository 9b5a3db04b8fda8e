"""Reads a table of ratings into visits. Every row that is wrong or ambiguous is named, and nothing is guessed."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, tzinfo
from pathlib import Path

from moodline.assessments.scales import ScaleError, check_suicide_item
from moodline.assessments.tables import columns
from moodline.assessments.tables.columns import FIELDS, ITEMS, SCALES, SUICIDE_FIELD
from moodline.assessments.tables.days import DayParser
from moodline.assessments.tables.stray_ratings import check_unscored_row, has_ratings
from moodline.errors import MoodlineError
from moodline.tabular import NO_VALUE, Row, Table, TableError, normalize_name, parse_table
from moodline.tabular.dates import DateOrder

MAX_BYTES = 10 << 20
MAX_VISITS = 50_000
MAX_ROWS = 250_000
MAX_SCORED_ROWS = len(SCALES) * MAX_VISITS
MAX_PROBLEMS = 50
MAX_NOTE_LENGTH = 10_000
INCOMPLETE = re.compile(r"0([.,]0+)?|incomplete|false")
PLAIN_SCORES = {"": None} | {str(score): score for score in range(9)}
FindZone = Callable[[str], tzinfo | None]
"""Returns the time zone of the participant with this code, if it is known."""


@dataclass(frozen=True)
class ImportOptions:
    """The user's choices for reading a table. `columns` maps a field to its column's name."""

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    skip_incomplete: bool = False
    sheet: str | None = None


@dataclass
class Visit:
    """One participant's ratings on one day."""

    participant: str
    date: date
    line: int
    hamd: int | None = None
    ymrs: int | None = None
    hamd_items: list[int | None] | None = None
    ymrs_items: list[int | None] | None = None
    suicide_item: int | None = None
    note: str | None = None
    record_number: str | None = None


@dataclass
class ParsedVisits:
    """The visits in a table, how its columns were used, and its problems."""

    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    visits: list[Visit] = field(default_factory=list)
    skipped_rows: int = 0
    """The number of rows with no scores, such as a missed visit or another REDCap form."""
    problems: list[str] = field(default_factory=list)

    @property
    def ignored(self) -> list[str]:
        """The names of the columns that were not used."""
        return [name for name in self.header if name and name not in self.columns.values()]


def parse_column_choices(pairs: list[str]) -> dict[str, str]:
    """Return the column for each field, from FIELD=COLUMN strings."""
    choices = {name.strip().lower(): column.strip() for name, _, column in (pair.partition("=") for pair in pairs)}
    unknown = [name for name in choices if name not in FIELDS]
    if unknown:
        known_fields = ", ".join(columns.PATTERNS)
        raise MoodlineError(
            f"{unknown[0]!r} is not a field. Give FIELD=COLUMN, for {known_fields}, or an item such as hamd_3."
        )
    return choices


def read_visits(
    content: bytes, name: Path, options: ImportOptions, find_zone: FindZone = lambda code: None
) -> ParsedVisits:
    """Return the visits in a CSV or Excel file, or the problems with it."""
    if len(content) > MAX_BYTES:
        return ParsedVisits(problems=[f"{name} is larger than {MAX_BYTES >> 20} MiB. Split it."])
    try:
        table = parse_table(
            content, name, lambda header: columns.find_missing_columns(header, options.columns), options.sheet
        )
    except TableError as error:
        found = {
            field: names[0] for field, names in columns.find_candidate_columns(error.header, options.columns).items()
        }
        advice = " Say which column holds it." if error.header else ""
        return ParsedVisits(error.header, found, problems=[f"{error}{advice}"])
    candidates = columns.find_candidate_columns(table.header, options.columns)
    result = ParsedVisits(table.header, {field: names[0] for field, names in candidates.items()})
    result.problems = [f"{name}: {problem}" for problem in _check_columns(table.header, candidates, options)]
    try:
        result.problems += [
            f"{name}: the sheet {title} seems to hold ratings too. Put them on one sheet, or choose one sheet."
            for title, lines in table.other_sheets.items()
            if has_ratings(lines)
        ]
        if not result.problems:
            _VisitReader(table, result, options, find_zone).read_rows()
    except TableError as error:
        result.problems.append(str(error))
    return result


def _check_columns(header: list[str], candidates: dict[str, list[str]], options: ImportOptions) -> list[str]:
    problems = []
    name_counts = Counter(map(normalize_name, header))
    for field_name, names in candidates.items():
        if len(names) > 1 or name_counts[normalize_name(names[0])] > 1:
            other = names[1] if len(names) > 1 else names[0]
            problems.append(f"both {names[0]} and {other} could be {field_name}. Choose or rename one.")
    for scale, items in ITEMS.items():
        present = [item for item in items if item in candidates]
        missing = [item for item in items[: len(SCALES[scale].items)] if item not in present]
        if present and missing and present != [SUICIDE_FIELD]:
            problems.append(
                f"it has {candidates[present[0]][0]}, but no column for {missing[0]}. Items are taken all or none: "
                f"name the others, or to import totals alone, leave out {present[0]}."
            )
    for field_name, column in columns.find_unresolved_columns(header, candidates, options.columns).items():
        description = "the HamD suicide item" if field_name == SUICIDE_FIELD else f"the {SCALES[field_name].name} total"
        problems.append(
            f"{column} may or may not be {description}. Choose it as {field_name}, or leave {field_name} out."
        )
    return problems


class _VisitReader:
    """Reads in two passes, because a later row can determine the order of an earlier row's date."""

    def __init__(self, table: Table, result: ParsedVisits, options: ImportOptions, find_zone: FindZone) -> None:
        self.table = table
        self.result = result
        self.options = options
        self.find_zone = find_zone
        self.columns = result.columns
        self.keys = {name: normalize_name(column) for name, column in self.columns.items()}
        self.score_keys = {
            scale: [self.keys[name] for name in (scale, *ITEMS[scale]) if name in self.keys]
            for scale in columns.list_scales(self.columns)
        }
        self.status_indexes = {scale: self._find_status_indexes(scale) for scale in self.score_keys}
        self.record_number_column = columns.find_record_number_column(table.header)
        is_chosen = "participant" in options.columns
        self.identifier_columns = (
            [] if is_chosen else columns.find_identifier_columns(table.header, self.columns["participant"])
        )
        self.visits: dict[tuple[str, date], Visit] = {}
        self.unscored_date_texts: set[str] = set()

    def _find_status_indexes(self, scale: str) -> set[int]:
        """REDCap ends each form with `<form name>_complete` or `Complete?`, and Qualtrics has `Finished`."""
        names = [normalize_name(name) for name in self.table.header]
        if f"{scale}_complete" in self.options.columns or f"{scale}_complete" in self.keys:
            return {index for index, name in enumerate(names) if name == self.keys.get(f"{scale}_complete")}
        other_statuses = {self.keys.get(f"{other}_complete") for other in SCALES}
        form_ends = [index for index, name in enumerate(names) if name.endswith("complete")]
        scale_form_ends = {
            next((end for end in form_ends if end > names.index(key)), None) for key in self.score_keys[scale]
        }
        indexes = {end for end in scale_form_ends if end is not None and names[end] not in other_statuses}
        return indexes | {index for index, name in enumerate(names) if name == "finished"}

    def read_rows(self) -> None:
        scored_rows = self._collect_scored_rows()
        date_columns = [column for name, column in self.columns.items() if name.endswith("date")]
        date_texts = {row.get(column) for row, _ in scored_rows for column in date_columns} | self.unscored_date_texts
        parser = DayParser.from_texts(date_texts, self.options.date_order, is_workbook=self.table.is_workbook)
        for row, scales in scored_rows:
            try:
                for scale in scales:
                    self._add_scale(row, scale, parser)
            except (TableError, ScaleError) as error:
                self._add_problem(row, error)
            if len(self.visits) > MAX_VISITS:
                raise TableError(f"{row.table} has more than {MAX_VISITS:,} visits. Split it.")
        self.result.visits = list(self.visits.values())
        if not (self.result.problems or self.visits):
            self.result.problems.append("No row has a score.")

    def _add_problem(self, row: Row, error: MoodlineError) -> None:
        self.result.problems.append(str(error if isinstance(error, TableError) else row.build_error(str(error))))
        if len(self.result.problems) >= MAX_PROBLEMS:
            raise TableError(f"Reading stopped at line {row.line}.")

    def _collect_scored_rows(self) -> list[tuple[Row, list[str]]]:
        """Return each row that has scores, reduced to the cells that are used, with the scales that it has."""
        used_keys = {*self.keys.values(), normalize_name(self.record_number_column or "")}
        date_keys = [column_key for name, column_key in self.keys.items() if name.endswith("date")]
        scored_rows: list[tuple[Row, list[str]]] = []
        for row_count, row in enumerate(self.table.rows, 1):
            if row_count > MAX_ROWS or len(scored_rows) > MAX_SCORED_ROWS:
                raise TableError(f"{row.table} has more than {MAX_VISITS:,} visits or {MAX_ROWS:,} rows. Split it.")
            try:
                scales = self._find_scales(row)
            except TableError as error:
                self._add_problem(row, error)
                continue
            if scales:
                used_cells = {name: row.cells[name] for name in used_keys if row.cells.get(name)}
                scored_rows.append((replace(row, cells=used_cells, ordered_cells=()), scales))
            else:
                self.result.skipped_rows += 1
                self.unscored_date_texts.update(row.cells.get(name, "") for name in date_keys)
        return scored_rows

    def _find_scales(self, row: Row) -> list[str]:
        scales = [
            scale
            for scale, score_keys in self.score_keys.items()
            if any(row.cells.get(name) and row.get(name).lower() not in NO_VALUE for name in score_keys)
        ]
        if not scales:
            check_unscored_row(row)
            return []
        row.require_all_cells()
        participant_column = self.columns["participant"]
        for column in self.identifier_columns:
            if row.get(column).casefold() not in ("", row.get(participant_column).casefold()):
                raise row.build_error(
                    f"{participant_column} and {column} differ, and either could be the participant's code. "
                    "Choose the column for participant."
                )
        return [scale for scale in scales if not self._is_skipped(row, scale)]

    def _is_skipped(self, row: Row, scale: str) -> bool:
        statuses = [row.ordered_cells[index] for index in self.status_indexes[scale] if index < len(row.ordered_cells)]
        form = row.get("redcap_repeat_instrument")
        if form and not any(statuses):
            statuses = [row.get(f"{form}_complete")]
        if not any(INCOMPLETE.fullmatch(status.lower()) for status in statuses):
            return False
        if not self.options.skip_incomplete:
            raise row.build_error(
                f"its {SCALES[scale].name} form is marked incomplete. Complete it, or skip incomplete forms."
            )
        return True

    def _get_cell(self, row: Row, name: str) -> str:
        text = row.get(self.columns[name]) if name in self.columns else ""
        return "" if text.lower() in NO_VALUE else text

    def _parse_item(self, row: Row, name: str) -> int | None:
        text = row.cells.get(self.keys.get(name, "?"), "")
        return PLAIN_SCORES[text] if text in PLAIN_SCORES else row.parse_optional_count(self.columns[name], 8)

    def _parse_scores(self, row: Row, scale: str) -> dict[str, object]:
        item_count = len(SCALES[scale].items)
        scores = [self._parse_item(row, item) for item in ITEMS[scale]]
        scores = scores if any(score is not None for score in scores[item_count:]) else scores[:item_count]
        given_count = len(scores) - scores.count(None)
        total = (
            row.parse_optional_count(self.columns[scale], SCALES[scale].max_total) if scale in self.columns else None
        )
        suicide_item = self._parse_item(row, SUICIDE_FIELD) if scale == "hamd" else None
        is_lone_item = suicide_item is not None and given_count == 1
        is_lone_item &= total is not None or ITEMS[scale][0] not in self.columns
        items = scores if given_count and not is_lone_item else None
        return {
            scale: SCALES[scale].validate_total(total, items),
            f"{scale}_items": items,
            "suicide_item": suicide_item,
        }

    def _add_scale(self, row: Row, scale: str, parser: DayParser) -> None:
        values = self._parse_scores(row, scale)
        participant = row.get_identifier(self.columns["participant"], ignore_case=True)
        date_field = next((name for name in (f"{scale}_date", "date") if self._get_cell(row, name)), None)
        if date_field is None:
            raise row.build_error(f"{SCALES[scale].name} has no date.")
        is_utc = self.keys[date_field].endswith(("utc", "gmt"))
        day = parser.parse_day(self._get_cell(row, date_field), self.find_zone(participant), is_utc=is_utc)
        visit = self.visits.setdefault((participant, day), Visit(participant, day, row.line))
        if self.record_number_column:
            values["record_number"] = row.get(self.record_number_column) or None
        for name, value in values.items():
            if value is None:
                continue
            if getattr(visit, name) not in (None, value):
                description = "record number" if name == "record_number" else SCALES[scale].name
                raise row.build_error(
                    f"{participant} has another {description} for {day}, on or after line {visit.line}."
                )
            setattr(visit, name, value)
        check_suicide_item(visit.suicide_item, visit.hamd, visit.hamd_items)
        note = self._get_cell(row, "note")
        if note and note not in (visit.note or ""):
            visit.note = f"{visit.note}\n{note}" if visit.note else note
        if len(visit.note or "") > MAX_NOTE_LENGTH:
            raise row.build_error(f"the note is longer than {MAX_NOTE_LENGTH:,} characters.")
