"""Evaluate systems a to f of Gideon et al. 2016, and compare the nested search's speed with scikit-learn's."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.cohorts import load_weekly_cohort
from benchmarks.output import print_table
from benchmarks.stock_search import run_stock_search
from moodline.assessments.labels import Label, LabelRule
from moodline.mood.history import ParticipantHistory
from moodline.mood.published.search import ClassificationTask, Grid, Hyperparameters, run_nested_search
from moodline.mood.published.systems import SYSTEMS, build_task
from moodline.mood.report.data import evaluate_published_systems
from moodline.runtime import limit_to_one_thread

type Search = Callable[[ClassificationTask, Grid], list[tuple[Hyperparameters, float]]]

LABEL_RULE = LabelRule.KHORRAM_2018
TIMED_PARTICIPANT_COUNT = 6  # The scikit-learn search is too slow for the whole cohort.


def run_benchmark(data_directory: Path) -> None:
    """Print the comparison of the two searches, then each published system's AUC on the weekly cohort."""
    histories = [participant.history for participant in load_weekly_cohort(data_directory)]
    _print_search_comparison(histories)
    results_by_system = evaluate_published_systems(histories, SYSTEMS, LABEL_RULE, jobs=2)
    rows = []
    for name, results_by_task in results_by_system.items():
        cells = [f"{result['auc']:.3f} ± {result['auc_sd']:.2f}" for result in results_by_task.values()]
        rows.append([name, *cells])
    print_table(["System: AUC", "Manic", "Depressed"], rows)


def _print_search_comparison(histories: Sequence[ParticipantHistory]) -> None:
    full_task, _ = build_task(histories, SYSTEMS["d"], Label.DEPRESSED, LABEL_RULE)
    is_timed = full_task.participants < TIMED_PARTICIPANT_COUNT
    task = replace(
        full_task,
        features=full_task.features[is_timed],
        labels=full_task.labels[is_timed],
        participants=full_task.participants[is_timed],
        device_models=full_task.device_models[is_timed],
    )
    run_nested_search(task, Grid(features=(5,), costs=(1,)))  # Excludes JIT compilation from the timing.
    choices, cpu_s = _time_search(run_nested_search, task)
    stock_choices, stock_cpu_s = _time_search(run_stock_search, task)
    match_count = sum(choice == stock_choice for choice, stock_choice in zip(choices, stock_choices, strict=True))
    print(
        f"The search over {len(choices)} people: {cpu_s:.1f} s against {stock_cpu_s:.1f} s for scikit-learn,\n"
        f"{stock_cpu_s / cpu_s:.0f} times as fast, with {match_count} of {len(choices)} choices the same.\n",
        flush=True,
    )


def _time_search(search: Search, task: ClassificationTask) -> tuple[list[Hyperparameters], float]:
    """Return the hyperparameters that search selects for each participant, and its CPU seconds."""
    started_at = time.process_time()
    with limit_to_one_thread():
        results = search(task, Grid())
    cpu_s = time.process_time() - started_at
    return [choice for choice, _ in results], cpu_s
