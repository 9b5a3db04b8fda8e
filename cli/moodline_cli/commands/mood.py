"""The `mood` commands."""

import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from moodline.assessments.labels import LabelRule
from moodline_cli.commands.options import JsonOption

if TYPE_CHECKING:
    from moodline.mood.cohort import CohortCall
    from moodline.mood.history import ParticipantHistory

app = typer.Typer(help="Validate mood scores on a cohort.")
CohortArgument = Annotated[
    Path, typer.Argument(metavar="COHORT.csv", help="The cohort table, with one row for each call.")
]
LabelRuleOption = Annotated[LabelRule, typer.Option(help="Which paper's thresholds label a rating.")]
ChannelOption = Annotated[int | None, typer.Option(min=0, help="The participant's channel.")]
ModelOption = Annotated[Path | None, typer.Option(help="An emotion model other than the shipped one.")]
JobsOption = Annotated[int | None, typer.Option(min=1, max=256, help="Processes to use. Default: one for each core.")]


def _count_processes(jobs: int | None) -> int:
    return jobs or len(os.sched_getaffinity(0))


def _load_cohort(
    cohort: Path, jobs: int | None, *, channel: int | None, model: Path | None, published: bool = False
) -> tuple[list[CohortCall], list[ParticipantHistory], list[str]]:
    """Return the table's rows, the participants' histories, and each row's status."""
    from collections import Counter

    from moodline.mood.cohort import read_cohort
    from moodline.mood.cohort_analysis import analyse_cohort
    from moodline_cli.terminal import print_notice, show_progress

    rows = read_cohort(cohort)
    with show_progress() as progress:
        histories, statuses = analyse_cohort(
            rows, published=published, channel=channel, model=model, jobs=_count_processes(jobs), progress=progress
        )
    unscored = Counter(status for status in statuses if status not in ("ok", "partial"))
    if unscored:
        print_notice(f"Calls left out: {', '.join(f'{count} {status}' for status, count in unscored.items())}.")
    return rows, histories, statuses


def _print_results(results: dict[str, dict[str, Any]]) -> None:
    from moodline_cli.terminal import print_table

    rows = [
        [task, result["auc"], result["auc_sd"], result["participants"], "yes" if result["fit_for_use"] else "no"]
        for task, result in results.items()
    ]
    print_table(["Task", "AUC", "SD", "People", "Fit for use"], rows)
    for task, result in results.items():
        for reason in result["reasons"]:
            print(f"{task}: {reason}")


@app.command("evaluate")
def evaluate_cohort(
    cohort: CohortArgument,
    system: Annotated[
        Literal["default", "a", "b", "c", "d", "e", "f"], typer.Option(help="a to f are the paper's.")
    ] = "default",
    rule: LabelRuleOption = LabelRule.KHORRAM_2018,
    channel: ChannelOption = None,
    model: ModelOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate manic and depressed against euthymic, leaving out one participant at a time."""
    from moodline.mood.report.data import evaluate_published_systems
    from moodline.mood.validation.evaluation import validate_model
    from moodline_cli.terminal import show_progress

    _, histories, _ = _load_cohort(cohort, jobs, published=system != "default", channel=channel, model=model)
    if system == "default":
        _, results = validate_model(histories, rule)
    else:
        with show_progress() as progress:
            results = evaluate_published_systems(histories, [system], rule, _count_processes(jobs), progress)[system]
    if as_json:
        print(json.dumps(results, allow_nan=False))
    else:
        _print_results(results)


@app.command("replay")
def replay_cohort(
    cohort: CohortArgument,
    rule: LabelRuleOption = LabelRule.KHORRAM_2018,
    channel: ChannelOption = None,
    model: ModelOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Feed the calls in time order, and report what a clinic would have been shown."""
    from moodline.mood.cohort_analysis import build_replay_lines
    from moodline.mood.report.data import tally_cohort_alerts
    from moodline_cli.terminal import format_cell, print_table

    rows, histories, statuses = _load_cohort(cohort, jobs, channel=channel, model=model)
    lines = build_replay_lines(rows, histories, statuses, rule)
    if as_json:
        print("\n".join(json.dumps(line, allow_nan=False) for line in lines))
        return
    table = [
        [
            line["participant"],
            line["recorded_at"],
            format_cell(line["score"], "+.1f"),
            line["alert"] or "",
            line["reason"] or "; ".join(line["moved"]),
        ]
        for line in lines
    ]
    print_table(["Participant", "Call", "Score", "Alert", "What moved, or why not scored"], table)
    counts = (f"{name.replace('_', ' ')} {count}" for name, count in vars(tally_cohort_alerts(histories, rule)).items())
    print(f"\nAgainst the ratings: {', '.join(counts)}.")


@app.command("report")
def write_report(
    cohort: Annotated[
        Path | None, typer.Argument(metavar="[COHORT.csv]", help="The cohort table. Omit it to report on a platform.")
    ] = None,
    records: Annotated[str | None, typer.Option(metavar="URL", help="Train on a platform's data instead.")] = None,
    token: Annotated[
        str | None, typer.Option(envvar="MOODLINE_TOKEN", help="A researcher's token, for --records.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("mood-report.html"),
    published: Annotated[bool, typer.Option(help="Run the paper's systems a to f, which takes minutes.")] = True,
    rule: LabelRuleOption = LabelRule.KHORRAM_2018,
    channel: ChannelOption = None,
    model: ModelOption = None,
    jobs: JobsOption = None,
) -> None:
    """Write the default system's validation and all of the papers' tables as one HTML page."""
    if bool(cohort) == bool(records):
        raise typer.BadParameter("give either COHORT.csv or --records")
    out.parent.mkdir(parents=True, exist_ok=True)
    if cohort:
        results, page = _build_cohort_report(cohort, published, rule, jobs, channel=channel, model=model)
    else:
        results, page = _fetch_platform_report(str(records), token, published)
    out.write_text(page, encoding="utf-8")
    _print_results(results)
    print(f"Wrote {out}")


def _build_cohort_report(
    cohort: Path, published: bool, rule: LabelRule, jobs: int | None, *, channel: int | None, model: Path | None
) -> tuple[dict[str, Any], str]:
    from moodline.emotion.model import load_model
    from moodline.mood.published.systems import SYSTEMS
    from moodline.mood.report.data import compute_report_data
    from moodline.mood.report.page import render_report
    from moodline_cli.terminal import show_progress

    _, histories, _ = _load_cohort(cohort, jobs, published=published, channel=channel, model=model)
    with show_progress() as progress:
        _, data = compute_report_data(histories, rule, SYSTEMS if published else (), _count_processes(jobs), progress)
    return data["default"], render_report(data, cohort.name, load_model(model).version)


def _fetch_platform_report(url: str, token: str | None, published: bool) -> tuple[dict[str, Any], str]:
    from moodline.client.api import ApiClient
    from moodline.errors import MoodlineError
    from moodline_cli.terminal import print_notice

    api = ApiClient(url, token)
    model = api.request_json("POST", "/v1/mood-models", {"published_systems": published})
    print_notice(f"The mood service is training model {model['id']}")
    poll_interval_s = 0.2
    while model["state"] == "training":
        poll_interval_s = min(poll_interval_s * 1.3, 15)
        time.sleep(poll_interval_s)
        model = api.request_json("GET", f"/v1/mood-models/{model['id']}")
    if model["state"] == "failed":
        raise MoodlineError("Training failed. The mood service's log says where.")
    return model["results"], api.request("GET", model["report"]).text
