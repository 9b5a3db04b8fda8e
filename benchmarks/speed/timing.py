"""Measure the wall-clock time of operations."""

import time
from collections.abc import Callable
from statistics import median

ROUND_COUNT = 21


def measure_seconds[**P](operation: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> float:
    """Call operation with the remaining arguments, and return the elapsed seconds."""
    started_at = time.perf_counter()
    operation(*args, **kwargs)
    return time.perf_counter() - started_at


def measure_median_milliseconds(*operations: Callable[[], object]) -> list[float]:
    """Return each operation's median time. They are interleaved, so that drift in machine speed affects all equally."""
    rounds = [[measure_seconds(operation) for operation in operations] for _ in range(ROUND_COUNT)]
    return [1000 * median(durations_s) for durations_s in zip(*rounds, strict=True)]
