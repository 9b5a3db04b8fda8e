"""Decodes the network's estimates of a call's recording conditions."""

import numpy as np

from moodline.audio import RATE
from moodline.features.prosody_values import Conditions
from moodline.features.speech_frames import SpeechFrames

# The network's condition outputs, each multiplied by its scale, are the clarity (C50) in dB, the two cutoffs in Hz, the
# strengths of noise suppression and of compression, and the logarithm of the spectral scale.
CONDITION_SCALES = np.array([15, 300, 1500, 1 / 2, 1 / 3, 1 / 4])
MAX_CLARITY_DB = 30
MIN_STEPS = 50


def estimate_conditions(speech: SpeechFrames | None, snr_db: float | None) -> Conditions:
    """Return the conditions, averaged over the speech. With under 1 s of it, only snr_db is known."""
    if speech is None or len(speech.frames) < MIN_STEPS:
        return Conditions(snr_db)
    values = speech.encoded_conditions.mean(axis=0) * CONDITION_SCALES
    # The estimate of compression barely responds to a compressor, so it is not reported.
    clarity_db, low_cutoff_hz, high_cutoff_hz, noise_suppression, _, log_scale = values
    return Conditions(
        snr_db=snr_db,
        reverberation=float(np.clip(1 - clarity_db / MAX_CLARITY_DB, 0, 1)),
        low_cutoff_hz=float(np.clip(low_cutoff_hz, 0, RATE / 2)),
        high_cutoff_hz=float(np.clip(high_cutoff_hz, 0, RATE / 2)),
        noise_suppression=float(np.clip(noise_suppression, 0, 1)),
        spectral_scale=float(np.exp(log_scale)),
    )
