"""Measure speed. Each module named after a table has a `run_benchmark(data_directory)` that prints it."""
