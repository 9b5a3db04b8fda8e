"""Send a simulated cohort through a running platform, and read the results from the REST API."""

import re
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.cli_runner import run_command
from benchmarks.cohorts import list_test_speakers
from benchmarks.output import print_table
from benchmarks.simulators.acted_cohort import ActedCohortConfig, simulate_acted_cohort
from moodline.client.api import ApiClient
from moodline_cli.local_stack import launcher
from moodline_cli.local_stack.home import Home

PARTICIPANT_COUNT = 8
WEEK_COUNT = 12
MEASURES = ("activation", "valence", "activation_z", "score")


def run_benchmark(data_directory: Path) -> None:
    """Print the mean of each measure by rated mood, the elapsed time, and the reasons for unscored calls."""
    config = ActedCohortConfig(speakers=list_test_speakers()[:PARTICIPANT_COUNT], week_count=WEEK_COUNT)
    with tempfile.TemporaryDirectory() as directory:
        cohort_path = simulate_acted_cohort(data_directory / "crema-d", Path(directory), config)
        home = Home(Path(directory, "home"))
        try:
            launcher.start_stack(home)
            started_at = time.monotonic()
            demo_output = run_command("demo", "--cohort", cohort_path, home=home)
            elapsed_s = time.monotonic() - started_at
            clinician = ApiClient(home.get_url("records"), _parse_clinician_token(demo_output))
            entries = [
                entry
                for participant in clinician.iterate_items("/v1/participants")
                for entry in clinician.iterate_items(f"/v1/participants/{participant['id']}/timeline")
            ]
        finally:
            launcher.stop_stack(home)

    measurements_by_label = defaultdict(list)
    for entry in entries:
        measurements_by_label[entry["assessment"]["label"]].append([entry[measure] for measure in MEASURES])
    rows = []
    for label, measurements in sorted(measurements_by_label.items()):
        means = np.nanmean(np.array(measurements, dtype=float), axis=0)
        rows.append([label, len(measurements), *means])
    print_table(["Week", "Calls", *MEASURES], rows)
    reason_counts = Counter(entry["reason"] or "scored" for entry in entries)
    print(f"\n{len(entries)} calls in {elapsed_s:.0f} s: {dict(reason_counts)}")


def _parse_clinician_token(demo_output: str) -> str:
    match = re.search(r"CLINICIAN=(\S+)", demo_output)
    if match is None:
        raise RuntimeError("The output of `moodline demo` has no CLINICIAN= line.")
    return match[1]
