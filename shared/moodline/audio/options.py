"""The front end's settings. This module imports no signal library, so that the CLI starts quickly."""

from dataclasses import dataclass
from enum import StrEnum

from moodline.errors import MoodlineError

PIPELINE_REVISION = 2
"""Increases when the same settings give other measurements. The platform then analyses its stored calls again."""


def is_current_pipeline(pipeline_version: str) -> bool:
    """Return whether a `FrontEnd.version` is of PIPELINE_REVISION."""
    return pipeline_version.startswith(f"{PIPELINE_REVISION}/")


class Declipper(StrEnum):
    """A method of reconstructing clipped samples."""

    LPC = "lpc"
    CBAR = "cbar"
    RBAR = "rbar"
    NONE = "none"


class Detector(StrEnum):
    """A method of detecting speech."""

    NEURAL = "neural"
    COMBO = "combo"
    STURDY = "sturdy"


@dataclass(frozen=True)
class FrontEnd:
    """The settings of the audio front end.

    Attributes:
        declipper: `lpc`, `cbar`, `rbar` or `none`.
        detector: `neural`, `combo` or `sturdy`.
        threshold: The detector's threshold, between 0 and 1 for `neural` and between 0 and 10 for the others.
            None selects the detector's default.

    Example:
        >>> from moodline.audio.options import FrontEnd
        >>> call = moodline.analyze("call.m4a", front_end=FrontEnd(declipper="rbar", detector="combo"))
    """

    declipper: Declipper = Declipper.LPC
    detector: Detector = Detector.NEURAL
    threshold: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "declipper", Declipper(self.declipper))
        object.__setattr__(self, "detector", Detector(self.detector))
        max_threshold = 1 if self.detector is Detector.NEURAL else 10
        if self.threshold is not None and not 0 < self.threshold < max_threshold:
            raise MoodlineError(
                f"The threshold of the {self.detector} detector must lie between 0 and {max_threshold}."
            )

    @property
    def version(self) -> str:
        """A string that identifies every setting that affects a result before the emotion model."""
        threshold = "" if self.threshold is None else f"@{self.threshold:g}"
        return f"{PIPELINE_REVISION}/{self.declipper}/{self.detector}{threshold}"


DEFAULT_FRONT_END = FrontEnd()
