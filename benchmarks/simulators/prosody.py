"""Change the speaking rate and pitch of recorded speech by overlap-add resynthesis in Praat.

Resynthesis needs praat-parselmouth. That package is under the GPL, so only the extra `dev` installs it.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.simulators.cohort_files import SAMPLE_RATE

PITCH_TIME_STEP_S = 0.01
MIN_PITCH_HZ = 70
MAX_PITCH_HZ = 450


@dataclass(frozen=True, kw_only=True)
class Prosody:
    """Hold a change of prosody relative to the recorded speech. The defaults change nothing."""

    rate_factor: float = 1.0
    pause_factor: float = 1.0
    pitch_shift_semitones: float = 0.0
    pitch_range_factor: float = 1.0


NEUTRAL_PROSODY = Prosody()
# The directions follow the clinical literature; the magnitudes are assumptions.
PROSODIES = {
    "neutral": NEUTRAL_PROSODY,
    "depressed": Prosody(rate_factor=0.86, pause_factor=1.6, pitch_shift_semitones=-0.5, pitch_range_factor=0.85),
    "manic": Prosody(rate_factor=1.14, pause_factor=0.7, pitch_shift_semitones=1.5, pitch_range_factor=1.2),
}


def seed_resynthesis(seed: int) -> None:
    """Seed Praat's process-wide generator, from which apply_prosody draws the frame lengths of unvoiced speech."""
    from parselmouth import praat

    praat.run(f"random_initializeWithSeedUnsafelyButPredictably({seed})")


def apply_prosody(samples: np.ndarray, prosody: Prosody) -> np.ndarray:
    """Return mono samples at SAMPLE_RATE, resynthesized with the rate and pitch of prosody.

    The caller applies prosody.pause_factor, because samples holds a single turn.

    Raises:
        ModuleNotFoundError: praat-parselmouth is not installed.
    """
    from parselmouth import Sound, praat

    sound = Sound(samples, SAMPLE_RATE)
    manipulation = praat.call(sound, "To Manipulation", PITCH_TIME_STEP_S, MIN_PITCH_HZ, MAX_PITCH_HZ)

    pitch_tier = praat.call(manipulation, "Extract pitch tier")
    is_voiced = praat.call(pitch_tier, "Get number of points") > 0
    if is_voiced:
        mean_hz = praat.call(pitch_tier, "Get mean (points)", 0, 0)
        shifted_mean_hz = mean_hz * 2 ** (prosody.pitch_shift_semitones / 12)
        praat.call(pitch_tier, "Formula", f"{shifted_mean_hz} * (self / {mean_hz}) ^ {prosody.pitch_range_factor}")
        praat.call([pitch_tier, manipulation], "Replace pitch tier")

    duration_tier = praat.call("Create DurationTier", "duration", 0, sound.duration)
    praat.call(duration_tier, "Add point", 0, 1 / prosody.rate_factor)
    praat.call([duration_tier, manipulation], "Replace duration tier")

    resynthesized = praat.call(manipulation, "Get resynthesis (overlap-add)")
    return resynthesized.values[0]
