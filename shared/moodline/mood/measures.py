"""The measures of a call that are compared with its baselines, and their weights in the mood score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodline.mood.history import Call

# Activation and valence must stay at indexes 0 and 1, where scoring.py reads them.
EMOTION_MEASURES = ("activation", "valence", "anger", "happiness", "sadness", "neutral", "fear")
RANGE_MEASURES = ("activation_range",)  # `X_range` is the within-call SD of the emotion measure X.
RHYTHM_MEASURES = ("centroid", "power_ratio", "imf_ratio", "imf1_hz_mean", "imf1_hz_sd", "imf2_hz_mean", "imf2_hz_sd")
PROSODY_WINDOW_S = 3
# The SD between windows of PROSODY_WINDOW_S that is assumed until a participant's own calls show it, in natural
# logarithms. The values are those of the telephone corpus's training speakers.
PROSODY_WINDOW_SDS = {
    "articulation_rate": 0.16,
    "pause_median_s": 0.55,
    "pause_sd_s": 0.75,
    "pause_ratio": 0.6,
    "f0_median_hz": 0.11,
    "f0_range_st": 0.45,
}
PROSODY_MEASURES = tuple(PROSODY_WINDOW_SDS)
MIN_PROSODY_VALUE = 0.02  # A call can have no pause, whose logarithm would be infinite.


@dataclass(frozen=True)
class MeasureGroup:
    """Measures that share a baseline."""

    names: tuple[str, ...]
    extract_values: Callable[[Call], np.ndarray]
    """Returns (3, measures): each measure's mean, within-call SD and window count. NaN if unmeasured."""
    mania_weights: Mapping[str, float]
    depression_weights: Mapping[str, float]
    correlations: tuple[float, float]
    """The correlation that is expected between the measures of mania, and between those of depression."""
    prior_calls: int
    """How many calls' worth of weight the assumed SDs have against the participant's own."""
    condition_sds: Mapping[str, float]
    """The error, in SDs, that one unit of distance from the baseline's conditions adds to each measure."""

    @cached_property
    def directions(self) -> np.ndarray:
        """The (2, measures) weights of mania and of depression."""
        weights_by_direction = (self.mania_weights, self.depression_weights)
        return np.array([[weights.get(name, 0) for name in self.names] for weights in weights_by_direction])

    @cached_property
    def condition_errors(self) -> np.ndarray:
        """`condition_sds` in the order of `names`."""
        return np.array([self.condition_sds[name] for name in self.names])


def _extract_emotion_values(call: Call) -> np.ndarray:
    values = np.full((len(EMOTION.names), 3), np.nan)
    for index, name in enumerate(EMOTION.names):
        spread = call.profile.get(name.removesuffix("_range"))
        if name in EMOTION_MEASURES and spread:
            values[index] = spread.mean, spread.sd, spread.count
        elif name in RANGE_MEASURES and spread and spread.count >= 3:
            values[index] = spread.sd, spread.sd / np.sqrt(2), spread.count
        elif name in RHYTHM_MEASURES and call.rhythm:
            values[index] = call.rhythm[f"{name}.mean"], call.rhythm[f"{name}.sd"], call.speech_s / 2
    return values.T


def _extract_prosody_values(call: Call) -> np.ndarray:
    values = np.full((len(PROSODY_MEASURES), 3), np.nan)
    window_count = max(call.speech_s / PROSODY_WINDOW_S, 1.1)
    for index, (name, window_sd) in enumerate(PROSODY_WINDOW_SDS.items()):
        value = getattr(call.prosody, name)
        if value is not None:
            values[index] = np.log(max(value, MIN_PROSODY_VALUE)), window_sd, window_count
    return values.T


EMOTION = MeasureGroup(
    names=EMOTION_MEASURES + RANGE_MEASURES + RHYTHM_MEASURES,
    extract_values=_extract_emotion_values,
    mania_weights={"activation": 1.0, "anger": 0.5, "happiness": 0.5},
    depression_weights={"sadness": 1.0, "neutral": -0.5, "activation": -0.4, "fear": 0.3},
    correlations=(0.5, 0.1),
    prior_calls=10,
    condition_sds=dict.fromkeys(EMOTION_MEASURES + RANGE_MEASURES, 1.2) | dict.fromkeys(RHYTHM_MEASURES, 1.5),
)
"""The measures that can depend on the microphone, so that each device has its own baseline of them."""
PROSODY = MeasureGroup(
    names=PROSODY_MEASURES,
    extract_values=_extract_prosody_values,
    mania_weights={
        "articulation_rate": 0.8,
        "pause_median_s": -0.6,
        "pause_sd_s": -0.4,
        "pause_ratio": -0.1,
        "f0_median_hz": 1.0,
        "f0_range_st": 0.4,
    },
    # Pitch is weak evidence of depression, and its direction differs between studies.
    depression_weights={
        "articulation_rate": -1.0,
        "pause_median_s": 0.5,
        "pause_sd_s": 0.9,
        "pause_ratio": 0.2,
        "f0_range_st": -0.5,
    },
    correlations=(0.1, 0.1),
    prior_calls=12,
    condition_sds=dict.fromkeys(PROSODY_MEASURES, 0.15),
)
"""The measures whose baseline carries over to a new device. They are compared as logarithms."""
MEASURES = EMOTION.names + PROSODY.names
DIRECTIONS = np.hstack([EMOTION.directions, PROSODY.directions])
