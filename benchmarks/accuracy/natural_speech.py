"""Measure whether alerts follow the voice or the recording conditions, on unacted telephone speech."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.natural_cohorts import ACOUSTIC_CONDITIONS, NaturalParticipant, Variant, load_natural_cohort
from benchmarks.output import TableRow, print_table
from benchmarks.simulators.natural_calls import Condition
from moodline.mood.timeline import build_timeline
from scripts.training.corpora import NATURAL_TEST_SPEAKERS

SEEDS = (201, 202, 203)

type Cohort = Sequence[NaturalParticipant]


def run_benchmark(data_directory: Path) -> None:
    """Print the alerts in each variant of the cohort."""
    cohort = [
        participant
        for seed in SEEDS
        for participant in load_natural_cohort(data_directory, NATURAL_TEST_SPEAKERS, seed)
    ]
    alert_rows = [_build_alert_row(cohort, condition) for condition in ACOUSTIC_CONDITIONS]
    alert_rows.append(_build_alert_row(cohort, Condition.NONE, has_new_device=True))
    print_table(
        [f"Of {len(cohort)} participants", "Same voice: any alert", "Calls scored", "Depressed", "Manic"], alert_rows
    )
    print(f"\nResynthesized with no change: {_count_alerts(cohort, ('neutral', Condition.NONE))} alerted.")


def _count_alerts(cohort: Cohort, variant: Variant, has_new_device: bool = False) -> int:
    """Count the participants with any alert or, if the prosody changed, with test-week alerts only in its direction."""
    count = 0
    for participant in cohort:
        episodes = build_timeline(participant.build_history(variant, has_new_device)).episodes
        if variant[0] in (None, "neutral"):
            count += bool(episodes)
        else:
            test_ids = {call.id for call in participant.test_calls[variant]}
            count += {episode.direction for episode in episodes if episode.calls[-1].id in test_ids} == {variant[0]}
    return count


def _build_alert_row(cohort: Cohort, condition: Condition, has_new_device: bool = False) -> TableRow:
    is_scored = []
    for participant in cohort:
        scores = build_timeline(participant.build_history((None, condition), has_new_device)).scores
        is_scored += [
            call.id in scores and scores[call.id].score is not None for call in participant.test_calls[None, condition]
        ]
    false_count, depressed_count, manic_count = (
        _count_alerts(cohort, (prosody_name, condition), has_new_device)
        for prosody_name in (None, "depressed", "manic")
    )
    name = "new device" if has_new_device else condition
    return [name, false_count, f"{np.mean(is_scored):.0%}", depressed_count, manic_count]
