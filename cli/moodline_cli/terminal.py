"""Results go to standard output, and progress to standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from moodline.progress import Progress

MAX_FOLDED_ROWS = 200  # rich takes half a millisecond for a row


def print_notice(message: str) -> None:
    """Print message to standard error."""
    print(message, file=sys.stderr, flush=True)


def escape_unprintable(text: str) -> str:
    """Return text with control characters escaped, so that a file name cannot control the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def format_cell(value: object, format_spec: str = ".2f") -> str:
    """Return a dash for None, a float in format_spec, or else the escaped text."""
    return (
        "-"
        if value is None
        else format(value, format_spec)
        if isinstance(value, float)
        else escape_unprintable(str(value))
    )


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under columns. Cells wrap unless there are over MAX_FOLDED_ROWS rows."""
    cells = [[format_cell(value) for value in row] for row in rows]
    if len(cells) > MAX_FOLDED_ROWS:
        widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
        print("\n".join("   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (columns, *cells)))
        return
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in cells:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a progress callback: bars on a terminal, and elsewhere a line at each tenth of a long task."""
    if not sys.stderr.isatty():
        yield _print_progress_line
        return
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    tasks: dict[str, TaskID] = {}
    with Bars(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bars:

        def update_bar(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=total)
            bars.update(tasks[task], completed=done, total=total)
            if done == total:
                bars.remove_task(tasks.pop(task))

        yield update_bar


_tenths: dict[str, int] = {}


def _print_progress_line(task: str, done: int, total: int) -> None:
    if total < 20:
        return
    tenth = 10 * done // total
    if _tenths.get(task, 0) != tenth:
        _tenths[task] = tenth
        print_notice(f"{task}: {done} of {total}")
