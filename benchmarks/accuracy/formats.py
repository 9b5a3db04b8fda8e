"""Measure whether common audio formats decode to their known duration, and whether two-talker calls are detected."""

from collections import Counter
from pathlib import Path

from benchmarks.cli_runner import run_analyze_command
from benchmarks.output import print_table
from moodline.audio.status import Status
from moodline.tabular import read_table


def run_benchmark(data_directory: Path) -> None:
    """Print the count of each status, the largest error in duration, and the message for each rejected file."""
    manifest_rows = read_table(data_directory / "formats/manifest.csv", ["file", "seconds"])
    format_results = run_analyze_command(*(row.resolve_file() for row in manifest_rows))
    duration_errors_s = [
        abs(result["duration_s"] - row.parse_number("seconds"))
        for row, result in zip(manifest_rows, format_results, strict=True)
        if result["duration_s"] and row.get("seconds")
    ]

    calls_directory = data_directory / "calls"
    results_by_input = {"formats": format_results, "calls": run_analyze_command(calls_directory)}
    for channel in (0, 1):
        results_by_input[f"calls, --channel {channel}"] = run_analyze_command(calls_directory, "--channel", channel)
    rows = []
    for name, results in results_by_input.items():
        status_counts = Counter(result["status"] for result in results)
        rows.append((name, dict(status_counts)))
    print_table(["Files", "Statuses"], rows)

    print(f"\nLargest error in length: {max(duration_errors_s):.3f} s")
    for result in format_results:
        if result["status"] in (Status.UNDECODABLE, Status.TWO_TALKERS):
            print(f"{Path(result['file']).name}: {result['message']}")
