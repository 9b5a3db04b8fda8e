"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("demo")
def start_demo(
    cohort: Annotated[Path | None, typer.Option(metavar="COHORT.csv", help="Default: a synthetic cohort.")] = None,
) -> None:
    """Start the platform, send a cohort's calls as its phones would, and print the scores."""
    from moodline_cli.demo.run import run_demo
    from moodline_cli.local_stack.home import Home

    run_demo(Home.from_environment(), cohort)
