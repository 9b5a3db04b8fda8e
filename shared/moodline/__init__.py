"""Moodline's library. `moodline.analyze(file)` runs the platform's analysis with no server."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from moodline.analysis import Analysis, analyze

__all__ = ["Analysis", "analyze"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the web services and `--help` never load the signal stack.
    if name in __all__:
        from moodline import analysis

        return getattr(analysis, name)
    raise AttributeError(f"module 'moodline' has no attribute {name!r}")
