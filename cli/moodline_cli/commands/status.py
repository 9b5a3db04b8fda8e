"""The `status` command."""

import json
import os
from typing import TYPE_CHECKING, Any

import typer

from moodline_cli.commands.options import JsonOption
from moodline_cli.services import SERVICES

if TYPE_CHECKING:
    from moodline_cli.diagnosis import Problem

app = typer.Typer()


@app.command("status")
def print_status(as_json: JsonOption = False) -> None:
    """Name what is wrong with the platform, and what to do. Exits with 1 if it is not doing its work."""
    from moodline_cli.diagnosis import find_platform_problems
    from moodline_cli.terminal import print_table

    if os.environ.get("MOODLINE_DATABASE_URL"):
        states, problems = find_platform_problems()
        local_details: dict[str, Any] = {"urls": {}}
    else:
        states, problems, local_details = _collect_local_status()
    if as_json:
        print(json.dumps({"parts": states, "problems": [vars(problem) for problem in problems], **local_details}))
    else:
        print_table(
            ["Part", "State", "Address"],
            [(name, state, local_details["urls"].get(name, "")) for name, state in states.items()],
        )
        print("".join(f"\n{problem.what}\n  {problem.advice}" for problem in problems) or "\nNothing is wrong.")
    if any(problem.is_fault for problem in problems):
        raise typer.Exit(1)


def _collect_local_status() -> tuple[dict[str, str], list[Problem], dict[str, Any]]:
    from moodline_cli.diagnosis import Problem, find_disk_problems, find_platform_problems
    from moodline_cli.local_stack import launcher, processes
    from moodline_cli.local_stack.home import Home, use_platform

    home = Home.from_environment()
    states = launcher.get_part_states(home)
    if set(states.values()) == {"stopped"}:
        problems = [Problem(f"No platform is running in {home.path}.", "Run `moodline up`.")]
    else:
        use_platform()
        problems = [
            Problem(f"{name} is {state}.", f"Read {processes.get_log_path(home, name)}, then run `moodline up`.")
            for name, state in states.items()
            if state != "ready"
        ]
        _, platform_problems = find_platform_problems()
        # A stopped part has been reported already.
        problems += [problem for problem in platform_problems if problem.what.split()[0] not in states]
        if not processes.find_running_process(home, launcher.SUPERVISOR):
            problems.append(Problem("Nothing would restart a part that dies.", "Run `moodline up`.", is_fault=False))
    urls = {name: home.get_url(name) for name, service in SERVICES.items() if service.default_port}
    if home.has_mailpit:
        urls["mailpit"] = home.get_url("mailpit")
    return states, [*problems, *find_disk_problems(home.path, home.backups)], {"urls": urls, "home": str(home.path)}
