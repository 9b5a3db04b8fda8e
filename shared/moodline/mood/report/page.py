"""Renders the report. It is one file, with no script and nothing loaded from elsewhere."""

import io
from base64 import b64encode
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from moodline.emotion import DIMENSIONS
from moodline.mood.validation.auc import TASKS

STYLES = {"manic": ("#D55E00", "^"), "depressed": ("#0072B2", "v")}


def render_report(data: dict[str, Any], source: str, emotion_model: str) -> str:
    """Return the report as HTML. source describes the cohort, and emotion_model is its version."""
    environment = Environment(
        loader=PackageLoader("moodline.mood.report", ""), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["number"] = lambda value, format_spec=".2f": (
        "-" if value is None else format(value, format_spec)
    )
    plots = {"aucs": _plot_aucs(data), "calibration": _plot_calibration(data), "emotion": _plot_emotion(data)}
    return environment.get_template("report.html").render(
        **data,
        source=source,
        emotion_model=emotion_model,
        tasks=TASKS,
        dimensions=DIMENSIONS,
        plots={name: _embed_figure(plot) for name, plot in plots.items()},
    )


def _embed_figure(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return "data:image/png;base64," + b64encode(content.getvalue()).decode()


def _plot_aucs(data: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    systems = {"default": data["default"], **data["systems"]}
    for axes, task in zip(figure.subplots(1, 2, sharey=True), TASKS, strict=True):
        for position, results in enumerate(systems.values()):
            aucs = list(results[task]["by_person"].values())
            if aucs:
                axes.plot(position + np.linspace(-0.2, 0.2, len(aucs)), aucs, ".", color=STYLES[task][0], alpha=0.6)
                axes.hlines(np.mean(aucs), position - 0.3, position + 0.3, color="black")
        axes.axhline(0.5, color="0.6", linestyle=":")
        axes.set(title=task, ylim=(-0.03, 1.03), xticks=range(len(systems)), xticklabels=list(systems))
    figure.supylabel("AUC of each participant", fontsize="medium")
    return figure


def _plot_calibration(data: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(4.2, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    for task, (colour, marker) in STYLES.items():
        bins = data["default"][task].get("calibration", [])
        axes.plot(
            [calibration_bin["given"] for calibration_bin in bins],
            [calibration_bin["happened"] for calibration_bin in bins],
            marker=marker,
            color=colour,
            label=task,
        )
    axes.set(xlabel="probability given", ylabel="share so rated")
    axes.legend(frameon=False)
    return figure


def _plot_emotion(data: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, dimension in zip(figure.subplots(1, 2, sharey=True), DIMENSIONS, strict=True):
        participant_tests = data["emotion"][0][dimension]["people"].values()
        for task, (colour, marker) in STYLES.items():
            means = np.array([tests[task]["value"] for tests in participant_tests], float)
            axes.plot(range(1, len(means) + 1), means, marker, color=colour, label=task)
        axes.axhline(0, color="0.6", linestyle=":")
        axes.set(title=dimension, xlabel="participant, in the tables' order")
    axes.legend(frameon=False)
    figure.supylabel("mean, in SDs of euthymic speech", fontsize="medium")
    return figure
