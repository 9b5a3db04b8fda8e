"""Measure accuracy. Each module has a `run_benchmark(data_directory)` that prints the table of its name."""
