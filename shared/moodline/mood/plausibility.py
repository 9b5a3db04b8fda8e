"""Rejects a call whose voice no change of mood can explain, as when a file declares the wrong sample rate."""

import math
from collections import deque
from statistics import median

from moodline.mood.history import Call

MIN_REFERENCE_CALLS = 2
MAX_REFERENCE_CALLS = 100
# Natural logarithms of ratios to the usual values. Confusing 8 and 11.025 kHz changes both by 0.32. The estimate of the
# scale rises a little with fast and high speech, so its upper limit leaves room for severe mania.
SCALE_CHANGE_RANGE = (-0.1, 0.16)
MAX_PITCH_CHANGE = 0.2


class PlausibilityCheck:
    """Compares each call with the median of the participant's earlier calls.

    Rejected calls count towards the median too, so that wrong first calls do not cause all later ones to be rejected.
    """

    def __init__(self) -> None:
        self.scales: deque[float] = deque(maxlen=MAX_REFERENCE_CALLS)
        self.pitches_hz: deque[float] = deque(maxlen=MAX_REFERENCE_CALLS)

    def accept_call(self, call: Call) -> bool:
        """Remember the call, and return False if its pitch and its whole spectrum are both scaled.

        A raised voice moves the pitch, and a microphone colours the spectrum, but neither scales both.
        """
        scale = call.conditions.spectral_scale
        pitch_hz = call.prosody.f0_median_hz
        if scale is None or pitch_hz is None:
            return True
        is_plausible = len(self.scales) < MIN_REFERENCE_CALLS or not self._is_scaled(scale, pitch_hz)
        self.scales.append(scale)
        self.pitches_hz.append(pitch_hz)
        return is_plausible

    def _is_scaled(self, scale: float, pitch_hz: float) -> bool:
        scale_change = math.log(scale / median(self.scales))
        pitch_change = math.log(pitch_hz / median(self.pitches_hz))
        min_scale_change, max_scale_change = SCALE_CHANGE_RANGE
        is_slowed = scale_change < min_scale_change and pitch_change < -MAX_PITCH_CHANGE
        is_sped_up = scale_change > max_scale_change and pitch_change > MAX_PITCH_CHANGE
        return is_slowed or is_sped_up
