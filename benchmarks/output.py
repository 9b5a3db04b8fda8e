"""Print benchmark tables, and locate the results that are cached between runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

RUNS_DIRECTORY = Path("runs/eval")

type TableRow = Sequence[object]


def print_table(columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    """Print a Markdown table, with three decimals for each float."""
    separator = ["---"] * len(columns)
    for row in (columns, separator, *rows):
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("|", " | ".join(cells), "|", flush=True)
