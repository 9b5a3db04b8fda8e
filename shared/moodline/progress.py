"""The callback through which long library calls report progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the task's description, the number of finished steps, and the total number of steps."""


def ignore_progress(task: str, done: int, total: int) -> None:
    """Do nothing; the default callback."""
