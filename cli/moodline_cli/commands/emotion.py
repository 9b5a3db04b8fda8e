"""The `emotion` commands."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moodline.emotion.training.registry import SYSTEMS, SystemName
from moodline.errors import MoodlineError
from moodline_cli.commands.options import JsonOption, RecordsOption, create_records_client

if TYPE_CHECKING:
    from moodline.emotion.training.system import System

app = typer.Typer(help="Train and evaluate emotion models.")
ManifestArgument = Annotated[
    Path | None,
    typer.Argument(help="A table of file, speaker, activation and valence. Default: the platform's ratings."),
]
ResearcherTokenOption = Annotated[
    str, typer.Option(envvar="MOODLINE_TOKEN", help="A researcher's token, for the platform's ratings.")
]
OutputOption = Annotated[Path, typer.Option(help="The run's directory. Give it again to resume.")]
SeedOption = Annotated[int, typer.Option(min=0, max=1_000_000, help="The random seed.")]
EpochsOption = Annotated[int | None, typer.Option(min=1, help="Default: the system's own.")]
GridOption = Annotated[
    list[str] | None,
    typer.Option(
        help="LAYERSxWIDTH for ffnn, LAYERSxWIDTHxKERNEL for conv-pool. Repeatable. Default: the paper's grid."
    ),
]
NoiseOption = Annotated[
    list[str] | None, typer.Option(help="A sound without speech, or a directory of them, to train the default with.")
]
SpeakersOption = Annotated[str, typer.Option(help="Use only these speakers, separated by commas.")]


def _build_systems(names: list[str], epochs: int | None, grid: list[str], noise: list[str]) -> list[System]:
    from moodline.emotion.training.registry import build_systems
    from moodline_cli.recordings import expand_directories

    return build_systems(names, epochs, grid, [Path(file) for file in expand_directories(noise)])


def _train_on_platform(records: str | None, token: str, body: dict[str, Any], as_json: bool) -> None:
    from moodline_cli.terminal import print_notice

    if not token:
        raise typer.BadParameter("give a manifest, or for the platform's own ratings, a researcher's --token")
    api = create_records_client(records, token)
    training = api.request_json("POST", "/v1/annotation/trainings", body)
    print_notice("The emotion service is running the job. It continues if you stop waiting.")
    while training["state"] == "training":
        time.sleep(1)
        training = api.request_json("GET", f"/v1/annotation/trainings/{training['id']}")
    comparison = training["comparison"]
    if not comparison:
        raise MoodlineError(training["message"])
    if as_json:
        print(json.dumps(training))
        return
    groups = {f"{comparison['active_version']}, active": comparison["active"]}
    version = training["model_version"]
    if version != comparison["active_version"]:
        groups[version] = comparison["model"]
        print_notice(
            f"{version} is registered, and not active. Activate it at {api.client.base_url.join(f'/models/{version}')}"
        )
    _print_evaluation(groups, as_json)


def _print_evaluation(evaluation: dict[str, Any], as_json: bool) -> None:
    from moodline.emotion import DIMENSIONS
    from moodline.emotion.metrics import METRICS
    from moodline_cli.terminal import format_cell, print_table

    if as_json:
        print(json.dumps(evaluation))
        return
    measures = [(dimension, metric) for dimension in DIMENSIONS for metric in METRICS]
    groups = {name: group for name, group in evaluation.items() if isinstance(group, dict)}
    print_table(
        ["Group", "Speakers", "Clips", *(f"{dimension}\n{metric.upper()}" for dimension, metric in measures)],
        [
            [
                name,
                group["speakers"],
                group["clips"],
                *(format_cell(group[dimension][metric], ".3f") for dimension, metric in measures),
            ]
            for name, group in groups.items()
        ],
    )
    if max(group["clips"] for group in groups.values()) < 50:
        print("So few clips say little. A correlation with targets that do not vary is given as 0.")
    if evaluation.get("derived_targets"):
        print("The targets are derived from emotion categories, not rated.")


@app.command("train")
def train_emotion_model(
    manifest: ManifestArgument = None,
    out: OutputOption = Path("runs/train"),
    system: Annotated[
        SystemName | None, typer.Option(help="Default: default on a manifest, and adapted on the platform.")
    ] = None,
    seed: SeedOption = 0,
    epochs: EpochsOption = None,
    grid: GridOption = None,
    noise: NoiseOption = None,
    speakers: SpeakersOption = "",
    as_json: JsonOption = False,
    token: ResearcherTokenOption = "",
    records: RecordsOption = None,
) -> None:
    """Train a model on two thirds of the speakers, validate it on others, and test it on the last fifth."""
    from moodline.emotion.corpus import read_corpus
    from moodline.emotion.training import runs
    from moodline_cli.terminal import print_notice, show_progress

    if manifest is None:
        if noise or speakers:
            raise typer.BadParameter("--noise and --speakers need a manifest")
        request_body = {"system": system or "adapted", "seed": seed, "epochs": epochs, "grid": grid or []}
        _train_on_platform(records, token, request_body, as_json)
        return
    (selected_system,) = _build_systems([system or "default"], epochs, grid or [], noise or [])
    with show_progress() as progress:
        clips = read_corpus(manifest, speakers.replace(",", " ").split(), progress)
        model = runs.train_model(selected_system, clips, out, seed, progress=progress)
    print_notice(f"Wrote {out / runs.MODEL_FILE}, version {model.version}. On its test speakers:")
    _print_evaluation(model.card.evaluation, as_json)


@app.command("evaluate")
def evaluate_emotion_model(
    manifest: ManifestArgument = None,
    model: Annotated[Path | None, typer.Option(help="The model to score. Default: the shipped one.")] = None,
    system: Annotated[
        list[str] | None, typer.Option(help=f"Cross-validate this system instead: {', '.join(SYSTEMS)}. Repeatable.")
    ] = None,
    out: OutputOption = Path("runs/evaluate"),
    runs: Annotated[int, typer.Option(min=1, max=16, help="Runs of 6 folds.")] = 5,
    seed: SeedOption = 0,
    epochs: EpochsOption = None,
    grid: GridOption = None,
    noise: NoiseOption = None,
    speakers: SpeakersOption = "",
    as_json: JsonOption = False,
    token: ResearcherTokenOption = "",
    records: RecordsOption = None,
) -> None:
    """Score a model on rated clips, or with --system, run the paper's 5 x 6 cross-validation and write its table."""
    from moodline.emotion import evaluation
    from moodline.emotion.corpus import read_corpus
    from moodline.emotion.model import load_model
    from moodline_cli.terminal import print_notice, show_progress

    if (model and system) or (not system and (epochs or grid or noise)):
        raise typer.BadParameter("--model scores a finished model; --epochs, --grid and --noise need --system")
    if manifest is None:
        if system or speakers:
            raise typer.BadParameter("--system and --speakers need a manifest")
        _train_on_platform(records, token, {"model_version": load_model(model).version}, as_json)
        return
    systems = _build_systems(system, epochs, grid or [], noise or []) if system else []
    loaded_model = None if system else load_model(model)
    with show_progress() as progress:
        clips = read_corpus(manifest, speakers.replace(",", " ").split(), progress)
        if loaded_model:
            training_speakers = loaded_model.find_training_speakers({clip.speaker for clip in clips})
            if training_speakers:
                print_notice(
                    f"Warning: {len(training_speakers)} of these speaker ids are among those that the model "
                    "learned from."
                )
            _print_evaluation(evaluation.evaluate_model(loaded_model, clips, progress), as_json)
            return
        from moodline.emotion.training.cross_validation import run_cross_validation
        from moodline.emotion.training.report import write_report

        results = [run_cross_validation(system, clips, out / system.name, seed, runs, progress) for system in systems]
    report = write_report(results, out)
    print_notice(f"Wrote report.md, report.json, report.png and each system's ensemble.moodline in {out}")
    print(json.dumps(report) if as_json else (out / "report.md").read_text(encoding="utf-8"))
