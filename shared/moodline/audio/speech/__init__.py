"""Voice activity detection, with three detectors behind one function."""

import numpy as np

from moodline.audio.condition import Channel
from moodline.audio.options import Detector
from moodline.audio.speech.combo import apply_published_threshold, apply_robust_threshold
from moodline.audio.speech.neural import apply_neural_threshold

DETECTORS = {
    Detector.NEURAL: apply_neural_threshold,
    Detector.COMBO: apply_published_threshold,
    Detector.STURDY: apply_robust_threshold,
}
DEFAULT_THRESHOLDS = {Detector.NEURAL: 0.5, Detector.COMBO: 1.8, Detector.STURDY: 1.8}


def detect_speech(channel: Channel, detector: Detector, threshold: float | None = None) -> np.ndarray:
    """Return a boolean array of whether each 10 ms frame is speech, before any pause is merged."""
    if not channel.level:
        return np.zeros(len(channel.power), bool)
    return DETECTORS[detector](channel, DEFAULT_THRESHOLDS[detector] if threshold is None else threshold)
