"""Describes changes in the measures for clinicians. Each description completes the words "The voice"."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from moodline.mood.measures import MEASURES

# Each measure's description of an increase and of a decrease.
DESCRIPTIONS = {
    "activation": ("sounds more energetic", "sounds less energetic"),
    "valence": ("sounds more positive", "sounds more negative"),
    "anger": ("sounds irritable more often", "sounds irritable less often"),
    "happiness": ("sounds elated more often", "sounds elated less often"),
    "sadness": ("sounds sad more often", "sounds sad less often"),
    "neutral": ("sounds even-toned more often", "sounds even-toned less often"),
    "fear": ("sounds anxious more often", "sounds anxious less often"),
    "activation_range": ("swings more in energy", "swings less in energy"),
    "centroid": ("has a quicker rhythm", "has a slower rhythm"),
    "power_ratio": ("has more drawn-out stresses", "has fewer drawn-out stresses"),
    "imf_ratio": ("stresses words more heavily", "stresses words more evenly"),
    "imf1_hz_mean": ("has faster syllables", "has slower syllables"),
    "imf1_hz_sd": ("has less regular syllables", "has more regular syllables"),
    "imf2_hz_mean": ("has faster stresses", "has slower stresses"),
    "imf2_hz_sd": ("has less regular stresses", "has more regular stresses"),
    "articulation_rate": ("is faster", "is slower"),
    "pause_median_s": ("has longer pauses", "has shorter pauses"),
    "pause_sd_s": ("has less even pauses", "has more even pauses"),
    "pause_ratio": ("pauses more", "pauses less"),
    "f0_median_hz": ("is higher", "is lower"),
    "f0_range_st": ("is more varied in pitch", "is flatter"),
}
VALUE_FORMATS = {
    "articulation_rate": "{value:.1f} syllables a second, usually {usual:.1f}",
    "pause_median_s": "{value:.2f} s, usually {usual:.2f}",
    "pause_sd_s": "they vary by {value:.2f} s, usually {usual:.2f}",
    "pause_ratio": "{value:.0%} of the time, usually {usual:.0%}",
    "f0_median_hz": "{value:.0f} Hz, usually {usual:.0f}",
    "f0_range_st": "a range of {value:.1f} semitones, usually {usual:.1f}",
}
MAX_NAMED_MEASURES = 3


@dataclass(frozen=True)
class Comparison:
    """A measure's value and the participant's usual value, in the measure's own unit."""

    value: float
    usual: float


def describe_changes(
    z: np.ndarray, weights: np.ndarray, min_z: float = 1.0, comparisons: Mapping[str, Comparison] | None = None
) -> list[str]:
    """Describe the measures with |z| of at least min_z that contribute most to `weights @ z`.

    z and weights have a value for each of MEASURES. A measure that is in comparisons is given with its values.
    """
    contributions = z * weights
    descriptions = []
    for index in np.argsort(-contributions)[:MAX_NAMED_MEASURES]:
        if contributions[index] <= 0 or abs(z[index]) < min_z:
            continue
        name = MEASURES[index]
        description = DESCRIPTIONS[name][int(z[index] < 0)]
        if comparisons and name in comparisons:
            description += f" ({VALUE_FORMATS[name].format(**vars(comparisons[name]))})"
        descriptions.append(description)
    return descriptions
