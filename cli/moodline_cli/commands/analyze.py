"""The `analyze` command."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moodline.audio.options import DEFAULT_FRONT_END, Declipper, Detector, FrontEnd

if TYPE_CHECKING:
    from moodline.analysis import Analysis

app = typer.Typer()


@app.command("analyze")
def analyze_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Audio files, or directories of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="Write a line of JSON for each file.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write a row of CSV for each file.")] = False,
    plot: Annotated[bool, typer.Option("--plot", help="Draw each call as NAME.png.")] = False,
    plot_directory: Annotated[Path, typer.Option("--plot-folder", help="Where --plot writes.")] = Path(),
    whole: Annotated[bool, typer.Option("--whole", help="Take each file as one segment.")] = False,
    channel: Annotated[int | None, typer.Option(min=0, help="The participant's channel: 0 is left, 1 right.")] = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to use.")] = 1,
    model: Annotated[Path | None, typer.Option(help="An emotion model other than the shipped one.")] = None,
    declipper: Annotated[
        Declipper, typer.Option(help="The method that restores clipped samples.")
    ] = DEFAULT_FRONT_END.declipper,
    detector: Annotated[Detector, typer.Option(help="The speech detector.")] = DEFAULT_FRONT_END.detector,
    threshold: Annotated[
        float | None, typer.Option(help="The detector's threshold, from `moodline speech tune`.")
    ] = None,
) -> None:
    """Analyse recordings with no server, exactly as the platform does. One bad file does not stop the rest."""
    from moodline.batch import map_in_order
    from moodline.emotion.model import load_model
    from moodline_cli.analysis_output import create_csv_writer, create_json_writer, create_text_writer
    from moodline_cli.recordings import expand_directories
    from moodline_cli.terminal import show_progress

    if as_json and as_csv:
        raise typer.BadParameter("choose --json or --csv")
    load_model(model)
    names = expand_directories(files)
    plot_paths = _choose_plot_paths(names, plot_directory) if plot else [None] * len(names)
    analyze_file = partial(
        _analyze_file, whole=whole, channel=channel, model=model, front_end=FrontEnd(declipper, detector, threshold)
    )
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with show_progress() as progress:
        write_analysis = (create_json_writer if as_json else create_csv_writer if as_csv else create_text_writer)(
            sys.stdout
        )
        progress("Analysing", 0, len(names))
        for done_count, analysis in enumerate(
            map_in_order(analyze_file, zip(names, plot_paths, strict=True), min(jobs, len(names))), 1
        ):
            write_analysis(analysis)
            progress("Analysing", done_count, len(names))


def _choose_plot_paths(names: list[str], directory: Path) -> list[Path]:
    from collections import Counter

    directory.mkdir(parents=True, exist_ok=True)
    name_counts: Counter[str] = Counter()
    plot_paths = []
    for name in (Path(name).name for name in names):
        name_counts[name] += 1
        plot_paths.append(directory / (f"{name}.png" if name_counts[name] == 1 else f"{name}.{name_counts[name]}.png"))
    return plot_paths


def _analyze_file(job: tuple[str, Path | None], **options: Any) -> Analysis:
    from moodline.analysis import analyze

    name, plot_path = job
    analysis = analyze(name, **options)
    if plot_path:
        from moodline.plot import plot_call

        plot_call(name, analysis, plot_path)
    return analysis
