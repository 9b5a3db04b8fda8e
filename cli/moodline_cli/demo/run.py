"""Runs the demo, and prints what a clinician would read from the timelines."""

import os
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

from moodline.client.api import ApiClient
from moodline.domain.roles import Role
from moodline.files import read_json, write_json
from moodline.mood.cohort import read_cohort
from moodline_cli.archive import ArchiveImporter
from moodline_cli.demo.clinic import create_demo_accounts, wait_for_workers
from moodline_cli.local_stack import launcher
from moodline_cli.local_stack.home import Home
from moodline_cli.terminal import format_cell, print_notice, print_table, show_progress

CONSENT_SCOPES = ("assessment_calls", "personal_calls", "research", "annotation")
TOKEN_ROLES = (Role.CLINICIAN, Role.COORDINATOR, Role.RESEARCHER)
MEASURES = ("activation", "valence", "score")
SYNTHETIC_NOTICE = "All of this speech is SYNTHETIC: text-to-speech voices of people who do not exist."


def run_demo(home: Home, cohort: Path | None) -> None:
    """Start home's platform, import cohort or a synthetic one, and print the results and sign-in links."""
    calls = read_cohort(cohort) if cohort else []
    print_notice("Starting the platform. The first start downloads its servers, and takes a minute or two.")
    # An existing platform gets Mailpit only after it proves to be a demo.
    launcher.start_stack(home, add_mailpit=not home.exists)
    os.environ.update(home.get_environment())
    started_at = time.monotonic()
    tokens, links = create_demo_accounts([*TOKEN_ROLES, "on_call", "inspector", "rater-1", "rater-2"])
    launcher.start_stack(home, add_mailpit=True)
    clinician, coordinator, researcher = (ApiClient(home.get_url("records"), tokens[role]) for role in TOKEN_ROLES)
    with tempfile.TemporaryDirectory() as directory, show_progress() as progress:
        if not cohort:
            from moodline_cli.demo.synthetic import generate_synthetic_cohort

            calls = generate_synthetic_cohort(Path(directory), _load_last_day(home))
        importer = ArchiveImporter(
            coordinator,
            clinician,
            home.get_directory("demo"),
            CONSENT_SCOPES,
            home.get_url("ingest"),
            not cohort,
            keep_enrolled=True,
        )
        importer.send_calls(calls, progress)
        paths = dict(sorted(importer.paths.items()))
        wait_for_workers(len(calls), progress)
        researcher.request_json(
            "PUT", "/v1/speech-alerts", researcher.request_json("GET", "/v1/speech-alerts") | {"shown": True}
        )
        wait_for_workers(0, progress)
    timelines = {code: list(clinician.iterate_items(f"{path}/timeline")) for code, path in paths.items()}
    print(f"\n{len(calls)} calls went through the six services in {time.monotonic() - started_at:.0f} s.")
    print("" if cohort else f"{SYNTHETIC_NOTICE}\n")
    print_table(
        ["Participant", "Week rated", "Calls", "Activation", "Valence", "Mood score"], _build_summary_rows(timelines)
    )
    reasons = Counter(entry["reason"] or "scored" for entries in timelines.values() for entry in entries)
    print(f"\nCalls: {', '.join(f'{count} {reason}' for reason, count in reasons.most_common())}.")
    print("The mood score is in SDs from the person's own earlier calls; positive is towards mania.\n")
    codes = {path.rpartition("/")[2]: code for code, path in paths.items()}
    alerts = [
        [codes[alert["participant_id"]], alert["date"], alert["summary"]]
        for alert in clinician.iterate_items("/v1/alerts")
        if alert["participant_id"] in codes
    ]
    print_table(["Participant", "Day", "Open alert"], sorted(alerts))
    print("\nThis tests the software. It is not clinical validation.")
    records = home.get_url("records")
    print(f"\nThe platform is still up at {records}, until `moodline down`. For the examples in docs/tutorial.md,")
    print("where the care team is demo-clinician:\n")
    print("".join(f"  export {role.upper()}={tokens[role]}\n" for role in TOKEN_ROLES))
    print(f"Alerts are emailed to Mailpit, a test inbox at {home.get_url('mailpit')}\n")
    print("These links sign you in, for a week:\n")
    print("".join(f"  {role + ':':13}{records}{link}\n" for role, link in links.items() if role is not Role.CLINICIAN))
    print(f"Open the clinician's caseload:\n\n  {records}{links[Role.CLINICIAN]}")


def _load_last_day(home: Home) -> datetime:
    """Return the day before the first demo, so that a later demo sends the same calls and changes nothing."""
    path = home.get_directory("demo") / "synthetic.json"
    if not path.exists():
        write_json(path, {"last_day": (datetime.now(UTC) - timedelta(days=1)).isoformat()})
    return datetime.fromisoformat(read_json(path)["last_day"])


def _build_summary_rows(timelines: dict[str, list[dict[str, Any]]]) -> Iterator[list[object]]:
    for code, entries in timelines.items():
        by_label: dict[str, list[dict[str, Any]]] = defaultdict(list)
        label = "not rated"
        for entry in reversed(entries):  # A rating covers the week before it.
            label = (entry["assessment"]["label"] or "one scale") if entry["assessment"] else label
            by_label[label].append(entry)
        for label, label_entries in sorted(by_label.items()):
            columns = ([entry[name] for entry in label_entries if entry[name] is not None] for name in MEASURES)
            yield [
                code,
                label,
                len(label_entries),
                *(format_cell(fmean(values) if values else None, "+.2f") for values in columns),
            ]
