"""Time pages, REST lists and an export with 100 participants and with up to 10,000, who have a million calls."""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.output import TableRow, print_table
from benchmarks.speed.local_platform import create_staff_client, list_processes, run_platform
from benchmarks.speed.population import populate_database
from benchmarks.speed.timing import measure_median_milliseconds
from moodline.client.api import ApiClient
from moodline.domain.roles import Role
from moodline_cli.local_stack.home import Home

type RequestsByName = dict[str, Callable[[], object]]

BASELINE_PARTICIPANT_COUNT = 100
LARGE_PARTICIPANT_COUNTS = (1000, 10_000)
PAGE_SIZE = 50


def run_benchmark(data_directory: Path) -> None:
    """Print response times on a small and a large platform, then the export times. data_directory is not used."""
    with run_platform() as baseline_home:
        populate_database(1, BASELINE_PARTICIPANT_COUNT)
        baseline_requests = _build_requests(baseline_home)
        export_rows = [_measure_export(baseline_home, BASELINE_PARTICIPANT_COUNT)]
        with run_platform() as large_home:
            for previous_count, participant_count in pairwise((0, *LARGE_PARTICIPANT_COUNTS)):
                populate_database(previous_count + 1, participant_count)
                _print_response_times(baseline_requests, _build_requests(large_home), participant_count)
                export_rows.append(_measure_export(large_home, participant_count))
    print_table(["Participants", "Export of all scores, s", "Peak memory, MB"], export_rows)


def _build_requests(home: Home) -> RequestsByName:
    """Return a function for each request to time on the populated platform in home."""
    clinician = create_staff_client(home, Role.CLINICIAN)
    coordinator = create_staff_client(home, Role.COORDINATOR, Role.AUDITOR)
    participant_id = next(clinician.iterate_items("/v1/participants"))["id"]
    participant_path = f"/participants/{participant_id}"
    recordings_path = f"/v1{participant_path}/recordings"
    recording_id = next(clinician.iterate_items(recordings_path))["id"]
    requests = {
        "Caseload of 80": (clinician, "/caseload"),
        "A year's timeline": (clinician, f"{participant_path}?days=365"),
        "The same over REST": (clinician, f"/v1{participant_path}/timeline"),
        "Last page of all participants": (coordinator, _find_last_page(coordinator, "/v1/participants")),
        "Last page of a person's calls": (clinician, _find_last_page(clinician, recordings_path)),
        "Open alerts": (clinician, "/v1/alerts"),
        "A call": (clinician, f"{participant_path}/calls/{recording_id}"),
        "Assessments": (clinician, f"{participant_path}/assessments"),
        "Assessment form": (clinician, f"{participant_path}/assessments/new"),
        "FHIR Observations of a patient": (clinician, f"/fhir/Observation?patient={participant_id}"),
        "Search of participants": (coordinator, "/participants?search=00009"),
        "Enrolment": (coordinator, f"{participant_path}/enrolment"),
        "Study": (coordinator, "/study"),
        "Audit of a participant": (coordinator, f"/audit?participant={participant_id}"),
    }
    return {name: partial(client.request, "GET", path) for name, (client, path) in requests.items()}


def _find_last_page(client: ApiClient, list_path: str) -> str:
    """Return the path and query of the last page of a paginated list."""
    page_path = f"{list_path}?limit={PAGE_SIZE}"
    while cursor := client.request_json("GET", page_path)["next"]:
        page_path = f"{list_path}?limit={PAGE_SIZE}&after={cursor}"
    return page_path


def _print_response_times(
    baseline_requests: RequestsByName, large_requests: RequestsByName, participant_count: int
) -> None:
    rows = []
    for name, large_request in large_requests.items():
        baseline_ms, large_ms = measure_median_milliseconds(baseline_requests[name], large_request)
        rows.append([name, f"{baseline_ms:.0f}", f"{large_ms:.0f}", f"{large_ms / baseline_ms:.2f}"])
    columns = ["Milliseconds, with participants:", str(BASELINE_PARTICIPANT_COUNT), f"{participant_count:,}", "Ratio"]
    print_table(columns, rows)


def _measure_export(home: Home, participant_count: int) -> TableRow:
    """Return the table row with the seconds to export all scores, and the records service's peak memory in MB."""
    researcher = create_staff_client(home, Role.RESEARCHER)
    records_process = list_processes(home, ["records"])[0]
    peak_rss_bytes = 0
    started_at = time.perf_counter()
    with researcher.client.stream("GET", "/v1/exports/scores.parquet") as response:
        for _ in response.raise_for_status().iter_bytes():
            peak_rss_bytes = max(peak_rss_bytes, records_process.memory_info().rss)
    elapsed_s = time.perf_counter() - started_at
    return [f"{participant_count:,}", f"{elapsed_s:.0f}", f"{peak_rss_bytes / 1e6:.0f}"]
