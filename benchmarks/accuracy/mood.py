"""Evaluate the default mood system and its alerts on simulated cohorts of the test speakers."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchmarks.cohorts import (
    STUDY_WEEK_COUNT,
    SimulatedParticipant,
    list_test_speakers,
    load_analysed_cohort,
    load_weekly_cohort,
)
from benchmarks.output import TableRow, print_table
from benchmarks.simulators.acted_cohort import ActedCohortConfig
from moodline.assessments.labels import Label, LabelRule
from moodline.mood.timeline import build_timeline
from moodline.mood.validation.alerts import Tally, tally_alerts
from moodline.mood.validation.evaluation import validate_model

type Cohort = Sequence[SimulatedParticipant]

LABEL_RULE = LabelRule.KHORRAM_2018
PERSONAL_CALLS_PER_WEEK = 3
NULL_ALERT_COHORT_SIZE = 8
NULL_COHORT_COUNT = 10
NULL_COHORT_SIZE = 10


def run_benchmark(data_directory: Path) -> None:
    """Print the AUCs, the alerts' sensitivity and false alert rate, and the validation results on null cohorts."""
    speakers = list_test_speakers()
    base_config = ActedCohortConfig(speakers=speakers, week_count=STUDY_WEEK_COUNT)
    personal_config = replace(base_config, seed=102, personal_calls_per_week=PERSONAL_CALLS_PER_WEEK)
    confounded_config = replace(base_config, seed=103, is_confounded=True)
    irregular_config = replace(personal_config, seed=104, has_irregularities=True)
    null_config = replace(personal_config, seed=105, speakers=speakers[:NULL_ALERT_COHORT_SIZE], is_null=True)

    personal_cohort = load_analysed_cohort(data_directory, personal_config)
    validation_cohorts = {
        "Weekly interviews": load_weekly_cohort(data_directory),
        "With 3 personal calls a week": personal_cohort,
        "Confound": load_analysed_cohort(data_directory, confounded_config),
    }
    validation_rows = [build_validation_row(name, cohort) for name, cohort in validation_cohorts.items()]
    print_table(["Default system: AUC", "Manic", "Depressed"], validation_rows)

    alert_cohorts = {
        "Plain": personal_cohort,
        "Weekly interviews alone": validation_cohorts["Weekly interviews"],
        "With no ratings": [_remove_ratings(participant) for participant in personal_cohort],
        "Messy": load_analysed_cohort(data_directory, irregular_config),
        "Null": load_analysed_cohort(data_directory, null_config),
    }
    print()
    columns = ["Alerts", "Caught in two weeks", "By chance", "False in 26 well weeks"]
    print_table(columns, [build_alert_row(name, cohort) for name, cohort in alert_cohorts.items()])

    _print_null_validation(data_directory, base_config)


def build_validation_row(name: str, cohort: Cohort) -> TableRow:
    """Return name and, for each task, the default system's AUC on cohort and whether it passes validation."""
    _, results_by_task = validate_model([participant.history for participant in cohort], LABEL_RULE)
    cells = []
    for result in results_by_task.values():
        verdict = "fit" if result["fit_for_use"] else "not fit"
        cells.append(f"{result['auc']:.3f} ± {result['auc_sd']:.2f}, {verdict}")
    return [name, *cells]


def build_alert_row(name: str, cohort: Cohort) -> TableRow:
    """Return name, the episodes detected early, the chance level, and the false alerts per 26 euthymic weeks."""
    tally = Tally()
    chance_tally = Tally()
    for participant in cohort:
        episodes = build_timeline(participant.history, LABEL_RULE).episodes
        alerts = [(episode.calls[-1].day, episode.direction) for episode in episodes]
        tally += tally_alerts(alerts, participant.true_ratings, LABEL_RULE)
        chance_tally += _tally_shifted_alerts(alerts, participant)
    sensitivity = tally.caught_early / tally.episodes
    chance_sensitivity = chance_tally.caught_early / chance_tally.episodes
    false_alert_rate = STUDY_WEEK_COUNT * tally.false_alerts / tally.well_weeks
    return [
        name,
        f"{tally.caught_early} of {tally.episodes} ({sensitivity:.0%})",
        f"{chance_sensitivity:.0%}",
        f"{false_alert_rate:.2f}",
    ]


def _tally_shifted_alerts(alerts: Sequence[tuple[date, Label]], participant: SimulatedParticipant) -> Tally:
    """Sum the tallies of alerts over every nonzero circular shift by whole weeks within the study."""
    first_day = participant.true_ratings[0].day - timedelta(days=6)
    tally = Tally()
    for shift_weeks in range(1, STUDY_WEEK_COUNT):
        shifted_alerts = []
        for day, direction in alerts:
            offset = (day - first_day + timedelta(weeks=shift_weeks)) % timedelta(weeks=STUDY_WEEK_COUNT)
            shifted_alerts.append((first_day + offset, direction))
        tally += tally_alerts(shifted_alerts, participant.true_ratings, LABEL_RULE)
    return tally


def _remove_ratings(participant: SimulatedParticipant) -> SimulatedParticipant:
    return replace(participant, history=replace(participant.history, ratings=[]))


def _print_null_validation(data_directory: Path, base_config: ActedCohortConfig) -> None:
    """Print how often validation accepts a model although the audio is independent of mood."""
    repeated_speakers = base_config.speakers * 2
    aucs = []
    pass_count = 0
    for index in range(NULL_COHORT_COUNT):
        speakers = repeated_speakers[index : index + NULL_COHORT_SIZE]
        config = replace(base_config, seed=110 + index, speakers=speakers, is_null=True)
        histories = [participant.history for participant in load_analysed_cohort(data_directory, config)]
        _, results_by_task = validate_model(histories, LABEL_RULE)
        for result in results_by_task.values():
            aucs.append(result["auc"])
            pass_count += result["fit_for_use"]
    print(
        f"\n{NULL_COHORT_COUNT} null cohorts: mean AUC {np.mean(aucs):.3f}; "
        f"{pass_count} of {len(aucs)} models passed the gate."
    )
