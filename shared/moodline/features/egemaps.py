"""openSMILE's 88 eGeMAPS v02 functionals of 8 kHz audio. Not comparable with wide-band values."""

from collections.abc import Callable
from functools import cache

import numpy as np

from moodline.audio import RATE
from moodline.extras import require_extra

VALUE_COUNT = 88
MIN_SAMPLES = RATE // 4  # openSMILE gives NaN for very short audio


@cache
def _get_extractor() -> Callable[[np.ndarray, int], np.ndarray]:
    require_extra("egemaps", "eGeMAPS needs openSMILE, whose licence bars commercial use.")
    import opensmile

    extractor: Callable[[np.ndarray, int], np.ndarray]
    extractor = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    return extractor


def compute_egemaps(samples: np.ndarray) -> np.ndarray:
    """Return (1, 88). A value that openSMILE cannot measure is 0, such as pitch in unvoiced speech."""
    # openSMILE takes 16-bit samples, and would wrap around at full scale.
    padded = np.pad(samples.clip(-1, 32767 / 32768), (0, max(0, MIN_SAMPLES - len(samples))))
    return np.nan_to_num(_get_extractor()(padded, RATE).reshape(1, VALUE_COUNT), posinf=0, neginf=0).astype(np.float32)
