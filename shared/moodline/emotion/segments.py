"""The emotion of a call's segments, and of the call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from moodline.emotion import DIMENSIONS


@dataclass(frozen=True)
class Segment:
    """One segment's times in seconds, and its activation and valence from -1 to 1."""

    start_s: float
    end_s: float
    activation: float
    valence: float


@dataclass(frozen=True)
class Spread:
    """The distribution of a measure over the windows of a call, each a few seconds long."""

    mean: float
    sd: float
    count: float
    """The effective number of windows."""

    @classmethod
    def from_values(cls, values: np.ndarray, weights: np.ndarray) -> Spread:
        """Return the weighted mean, SD and effective count of values."""
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights)
        return cls(float(mean), float(np.sqrt(variance)), float(weights.sum() ** 2 / (weights**2).sum()))


@dataclass(frozen=True)
class CallEmotion:
    """The emotion of a call's segments, and its distribution over the call."""

    segments: Sequence[Segment]
    profile: dict[str, Spread]
    """Activation, valence and each emotion category's probability."""

    def to_dict(self) -> dict[str, Any]:
        """Return the form that is stored in the database."""
        return {
            "segments": [dict(vars(segment)) for segment in self.segments],
            **{dimension: self.profile[dimension].mean for dimension in DIMENSIONS},
            "profile": {name: dict(vars(spread)) for name, spread in self.profile.items()},
        }
