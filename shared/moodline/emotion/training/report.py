"""The table of Khorram et al. 2018 for a cross-validation, with its significance tests and a plot."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations, product
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from moodline.emotion import DIMENSIONS
from moodline.emotion.metrics import METRICS, compare_systems
from moodline.emotion.training.cross_validation import FOLDS, CrossValidation, summarize_runs

COLUMNS = list(product(enumerate(DIMENSIONS), enumerate(METRICS)))
PUBLISHED = {
    "FFNN in the paper": ".642 ± .076 | .593 ± .071 | .207 ± .012 | .271 ± .053 | .191 ± .031 | .199 ± .015",
    "Conv-Pool in the paper": ".712 ± .077 | .660 ± .090 | .201 ± .028 | .405 ± .062 | .326 ± .052 | .194 ± .016",
}


def write_report(results: Sequence[CrossValidation], directory: Path) -> dict[str, Any]:
    """Write report.md, report.json and report.png in directory, and return the JSON's content."""
    report: dict[str, Any] = {"systems": {}, "comparisons": []}
    for result in results:
        mean, sd = summarize_runs(result.scores)
        report["systems"][result.system] = {
            f"{dimension} {metric}": {
                "mean": mean[dimension_index, metric_index],
                "sd": sd[dimension_index, metric_index],
                "rounds": result.scores[..., dimension_index, metric_index].tolist(),
            }
            for (dimension_index, dimension), (metric_index, metric) in COLUMNS
        }
    for (first, second), ((dimension_index, dimension), (metric_index, metric)) in product(
        combinations(results, 2), COLUMNS
    ):
        comparison = compare_systems(
            second.scores[..., dimension_index, metric_index], first.scores[..., dimension_index, metric_index], FOLDS
        )
        names = {"system": second.system, "against": first.system, "measure": f"{dimension} {metric}"}
        report["comparisons"].append(names | asdict(comparison))
    (directory / "report.json").write_text(json.dumps(report, indent=1))
    (directory / "report.md").write_text(_render_markdown(results, report), encoding="utf-8")
    _plot_scores(results).savefig(directory / "report.png", dpi=110)
    return report


def _format_row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _format_score(value: float) -> str:
    return f"{value:.3f}".replace("0.", ".")


def _render_markdown(results: Sequence[CrossValidation], report: dict[str, Any]) -> str:
    card = results[0].ensemble.card
    targets = "derived from emotion categories" if card.evaluation["derived_targets"] else "rated"
    lines = [
        f"{card.training['runs']} x {FOLDS} cross-validation over {len(card.speakers['train'])} speakers and "
        f"{card.evaluation['all']['clips']} clips; targets are {targets}. The paper's rows are of other data: "
        "13,611 rated segments of 12 patients' calls.\n",
        _format_row("System", *(f"{dimension} {metric.upper()}" for (_, dimension), (_, metric) in COLUMNS)),
        _format_row(*["---"] * (1 + len(COLUMNS))),
        *(
            _format_row(
                system,
                *(
                    f"{_format_score(measure['mean'])} ± {_format_score(measure['sd'])}"
                    for measure in measures.values()
                ),
            )
            for system, measures in report["systems"].items()
        ),
        *(_format_row(name, cells) for name, cells in PUBLISHED.items()),
    ]
    if report["comparisons"]:
        lines += [
            "",
            _format_row("System", "Against", "Measure", "Difference", "Calibrated p", "Corrected p"),
            _format_row(*["---"] * 6),
        ]
    for comparison in report["comparisons"]:
        p_values = (f"{p:.2g}{' *' * (p < 0.01)}" for p in (comparison["calibrated_p"], comparison["corrected_p"]))
        lines.append(
            _format_row(
                comparison["system"],
                comparison["against"],
                comparison["measure"],
                f"{comparison['difference']:+.3f}",
                *p_values,
            )
        )
    settings = (f"- {result.system}: {json.dumps(result.ensemble.card.training['settings'])}" for result in results)
    return "\n".join([*lines, "", *settings, ""])


def _plot_scores(results: Sequence[CrossValidation]) -> Figure:
    figure = Figure(figsize=(10, 6), layout="constrained")
    grid = figure.subplots(len(DIMENSIONS), len(METRICS))
    for (dimension_index, dimension), (metric_index, metric) in COLUMNS:
        rounds = [result.scores[..., dimension_index, metric_index].ravel() for result in results]
        grid[dimension_index, metric_index].boxplot(
            rounds, tick_labels=[result.system for result in results], showfliers=False
        )
        for position, values in enumerate(rounds, 1):
            grid[dimension_index, metric_index].plot([position] * len(values), values, ".", alpha=0.4)
        grid[dimension_index, metric_index].set_title(f"{dimension} {metric.upper()}")
    return figure
