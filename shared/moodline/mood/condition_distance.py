"""Measures how unlike a call's recording conditions are to those of its baseline."""

import numpy as np

from moodline.features.prosody_values import Conditions

# The change in each condition that counts as one unit of distance. Noise is its amplitude relative to the speech.
CONDITION_UNITS = {
    "noise": 0.15,
    "reverberation": 0.27,
    "low_cutoff_hz": 250,
    "high_cutoff_hz": 700,
    "noise_suppression": 0.15,
}
ORDINARY_DISTANCE = 0.5  # The estimates vary this much between calls from one place.


def encode_conditions(conditions: Conditions) -> np.ndarray:
    """Return the conditions in CONDITION_UNITS, with NaN for those that are unknown."""
    values = vars(conditions) | {"noise": None if conditions.snr_db is None else 10 ** (-conditions.snr_db / 20)}
    return np.array([values[name] for name in CONDITION_UNITS], float) / list(CONDITION_UNITS.values())


def compute_condition_distance(call: np.ndarray, baseline: np.ndarray, weights: np.ndarray) -> float:
    """Return the distance of a call's encoded conditions from the weighted mean of the baseline's rows.

    It is 0 within ORDINARY_DISTANCE, and ignores a condition that is unknown on either side.
    """
    is_known = ~np.isnan(baseline)
    with np.errstate(invalid="ignore"):
        usual = weights @ np.where(is_known, baseline, 0) / (weights @ is_known)
    return float(np.sqrt(max(np.nansum((call - usual) ** 2) - ORDINARY_DISTANCE**2, 0)))
