"""Print the tables of docs/reference/measurements.md."""

import argparse
import time
from importlib import import_module
from pathlib import Path

# Each table is printed by run_benchmark in the module benchmarks.<suite>.<table>.
TABLES_BY_SUITE = {
    "accuracy": (
        "formats",
        "sample_rate",
        "speech",
        "declipping",
        "codecs",
        "long_call",
        "emotion",
        "adaptation",
        "live_cohort",
        "leading_silence",
        "prosody",
        "natural_speech",
        "mood",
        "published_mood",
        "published_emotion",
    ),
    "speed": ("analysis", "estimators", "backlog", "ingest", "commands", "annotation", "pages"),
}


def main() -> None:
    """Run the benchmarks that the command line selects."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", choices=TABLES_BY_SUITE)
    parser.add_argument("data_directory", type=Path, metavar="DATA", help="the directory that holds the corpora")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="the tables to print; by default, the whole suite")
    arguments = parser.parse_args()

    data_directory = arguments.data_directory.resolve()
    if not (data_directory / "emodb").is_dir():
        parser.error(f"{data_directory} does not contain the corpora that docs/reference/measurements.md lists.")
    suite_tables = TABLES_BY_SUITE[arguments.suite]
    for table in arguments.tables:
        if table not in suite_tables:
            parser.error(f"Unknown table {table!r}; expected one of {', '.join(suite_tables)}.")

    for table in arguments.tables or suite_tables:
        started_at = time.monotonic()
        print(f"\n## {table}\n", flush=True)
        module = import_module(f"benchmarks.{arguments.suite}.{table}")
        module.run_benchmark(data_directory)
        print(f"\n({time.monotonic() - started_at:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
