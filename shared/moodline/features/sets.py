"""The feature sets of a segment, by name. A change to a set's numbers needs a new version in its name."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moodline.features.egemaps import compute_egemaps
from moodline.features.log_mel import compute_log_mel
from moodline.features.whisper_mel import compute_whisper_mel


@dataclass(frozen=True)
class FeatureSet:
    """A named function from a segment's samples to its features."""

    name: str
    extract: Callable[[np.ndarray], np.ndarray]
    dtype: type

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return (frames, values) from float32 samples, at the precision in which they are stored."""
        return self.extract(samples).astype(self.dtype)


WHISPER_MEL = FeatureSet("whisper-mel-1", compute_whisper_mel, np.float16)
LOG_MEL = FeatureSet("log-mel-1", compute_log_mel, np.float32)
EGEMAPS = FeatureSet("egemaps-v02-1", compute_egemaps, np.float32)
FEATURE_SETS = {feature_set.name: feature_set for feature_set in (WHISPER_MEL, LOG_MEL, EGEMAPS)}
