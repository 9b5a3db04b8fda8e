"""Detects ratings outside the table's rows and columns, which would otherwise be dropped silently."""

import re
from itertools import islice

from moodline.assessments.tables.columns import SCALE_PATTERNS
from moodline.tabular import Row, normalize_name
from moodline.tabular.dates import parse_date_readings
from moodline.tabular.rows import Lines

MAX_INSPECTED_ROWS = 60
MAX_INSPECTED_COLUMNS = 100
SCALE_NAME = re.compile("|".join([*SCALE_PATTERNS.values(), "suicid"]))
SCORE = re.compile(r"\d{1,2}([.,]0+)?")


def check_unscored_row(row: Row) -> None:
    """Raise TableError if a row that gave no score is short, or holds a whole row of values in one cell."""
    filled_cells = [cell for cell in row.ordered_cells if cell]
    if len(filled_cells) > 1:
        row.require_all_cells()
    for cell in filled_cells[:2] if len(filled_cells) <= 2 else ():
        tokens = re.split(r"[,;|\s]+", cell[:1000])
        is_delimited = max(map(cell.count, ";|\t")) >= 2
        is_numeric = len(tokens) >= 3 and 2 * sum(bool(re.search(r"\d", token)) for token in tokens) > len(tokens)
        has_score = any(map(SCORE.fullmatch, tokens))
        if (
            has_score
            and (is_delimited or is_numeric)
            and ((len(filled_cells) == 1 and not parse_date_readings(cell)) or is_delimited)
        ):
            raise row.build_error("its values are all in one cell. Use the same separator as the header.")


def has_ratings(lines: Lines) -> bool:
    """Return whether a sheet has a row with a date and a score, or a score under the name of a scale."""
    scale_columns: set[int] = set()
    for _, all_cells in islice(lines, MAX_INSPECTED_ROWS):
        cells = all_cells[:MAX_INSPECTED_COLUMNS]
        score_columns = {index for index, cell in enumerate(cells) if SCORE.fullmatch(cell)}
        if score_columns and (score_columns & scale_columns or any(map(parse_date_readings, cells))):
            return True
        scale_columns |= {index for index, cell in enumerate(cells) if SCALE_NAME.match(normalize_name(cell[:100]))}
    return False
