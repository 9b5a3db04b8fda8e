"""Run the `moodline` command in a subprocess."""

import json
import os
import subprocess
from pathlib import Path
from typing import TypedDict

from moodline_cli.local_stack.home import Home
from moodline_cli.local_stack.launcher import MOODLINE_COMMAND


class AnalysisResult(TypedDict):
    """Describe the fields of a line of `moodline analyze --json` that the benchmarks read."""

    file: str
    status: str
    message: str | None
    duration_s: float | None
    activation: float | None
    valence: float | None


def run_command(*arguments: object, home: Home | None = None) -> str:
    """Run `moodline` with arguments, on the platform in home if it is given, and return its standard output.

    Raises:
        subprocess.CalledProcessError: The command failed.
    """
    environment = dict(os.environ)
    if home is not None:
        environment["MOODLINE_HOME"] = str(home.path)
    command = [*MOODLINE_COMMAND, *map(str, arguments)]
    return subprocess.check_output(command, env=environment, text=True)


def run_analyze_command(*arguments: str | int | Path) -> list[AnalysisResult]:
    """Run `moodline analyze` with arguments, and return the result for each file in order."""
    output = run_command("analyze", *arguments, "--json")
    return [json.loads(line) for line in output.splitlines()]
