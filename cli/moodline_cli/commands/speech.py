"""The `speech` commands."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from moodline.audio.options import Detector
from moodline_cli.commands.options import JsonOption

app = typer.Typer(help="Score and tune the speech detectors on your own labelled calls.")
LabelsArgument = Annotated[
    Path, typer.Argument(help="A table of file, start_s and end_s, with a row for each span of speech.")
]
BridgeOption = Annotated[bool, typer.Option("--bridge", help="The labels mark whole turns, short pauses included.")]
ChannelOption = Annotated[int | None, typer.Option(min=0, help="The participant's channel.")]


def _print_agreements(rows: list[dict[str, Any]], as_json: bool) -> None:
    from moodline_cli.terminal import format_cell, print_table

    if as_json:
        print("\n".join(map(json.dumps, rows)))
    else:
        print_table(list(rows[0]), [[format_cell(value, ".3f") for value in row.values()] for row in rows])


@app.command("score")
def score_detectors(
    labels: LabelsArgument, bridge: BridgeOption = False, channel: ChannelOption = None, as_json: JsonOption = False
) -> None:
    """Print each detector's precision, recall and F1 over 10 ms frames."""
    from moodline.audio.speech.scoring import DetectorSetting, compute_agreements, load_labelled_calls, pool_agreements
    from moodline_cli.terminal import show_progress

    settings: list[DetectorSetting] = [(detector, None) for detector in Detector]
    with show_progress() as progress:
        results = compute_agreements(load_labelled_calls(labels, channel, progress), settings, bridge)
    totals = {setting[0]: pool_agreements(results, setting) for setting in settings}
    _print_agreements(
        [
            {"detector": detector, "precision": agreement.precision, "recall": agreement.recall, "f1": agreement.f1}
            for detector, agreement in totals.items()
        ],
        as_json,
    )


@app.command("tune")
def tune_detectors(
    labels: LabelsArgument, bridge: BridgeOption = False, channel: ChannelOption = None, as_json: JsonOption = False
) -> None:
    """Print each detector's best threshold. `held_out_f1` scores each call with a choice made on the others."""
    from moodline.audio.speech import DEFAULT_THRESHOLDS
    from moodline.audio.speech.scoring import (
        THRESHOLDS,
        DetectorSetting,
        compute_agreements,
        load_labelled_calls,
        pool_agreements,
        tune_threshold,
    )
    from moodline_cli.terminal import show_progress

    settings: list[DetectorSetting] = [(detector, value) for detector, values in THRESHOLDS.items() for value in values]
    with show_progress() as progress:
        results = compute_agreements(load_labelled_calls(labels, channel, progress), settings, bridge)
    rows = []
    for detector in Detector:
        best, held_out = tune_threshold(results, [setting for setting in settings if setting[0] is detector])
        scores = {
            "f1": pool_agreements(results, best).f1,
            "held_out_f1": held_out.f1 if len(results) > 1 else None,
            "untuned_f1": pool_agreements(results, (detector, DEFAULT_THRESHOLDS[detector])).f1,
        }
        rows.append({"detector": detector, "threshold": best[1], **scores})
    _print_agreements(rows, as_json)
