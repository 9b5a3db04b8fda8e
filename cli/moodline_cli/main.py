"""The entry point of the `moodline` command."""

import os
import sys

import typer

from moodline.errors import MoodlineError
from moodline_cli.commands import (
    analyze,
    backup,
    demo,
    emotion,
    exchange,
    mood,
    notifications,
    phone,
    speech,
    stack,
    staff,
    status,
)

app = typer.Typer(
    help="Watches for manic and depressive episodes in speech. It supports a clinician, and diagnoses nothing.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (analyze, demo, stack, status, exchange, backup):
    app.add_typer(group.app)
GROUPS = {
    "phone": phone.app,
    "assessments": exchange.assessments,
    "recordings": exchange.recordings,
    "speech": speech.app,
    "emotion": emotion.app,
    "mood": mood.app,
    "accounts": staff.accounts,
    "notifications": notifications.app,
    "audit": staff.audit,
    "keys": backup.keys,
}
for name, commands in GROUPS.items():
    app.add_typer(commands, name=name, no_args_is_help=True)


def main() -> None:
    """Run the command, printing an expected error without a traceback."""
    # Idle BLAS threads spin while they start, and analysis uses none of them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="moodline")
    except MoodlineError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
