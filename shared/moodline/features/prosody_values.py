"""A call's prosody and recording conditions. This module imports no signal library, so the web services can use it."""

from dataclasses import dataclass, fields

MIN_SNR_DB = 4
MAX_REVERBERATION = 0.5


@dataclass(frozen=True)
class Prosody:
    """The timing and pitch of a call's speech. A value that cannot be measured reliably is None.

    Attributes:
        articulation_rate: Syllables in each second of speech, with pauses left out.
        pause_median_s: The median pause in seconds. A pause is a silence of 0.15 to 2 s within a turn.
        pause_sd_s: The SD of the pauses in seconds.
        pause_ratio: The fraction of the time in turns that is pauses, from 0 to 1.
        f0_median_hz: The median pitch in Hz.
        f0_range_st: The distance from the 10th to the 90th percentile of pitch, in semitones.
        response_latency_s: The median time in seconds from the end of the other talker's turn to the participant's
            reply. It needs a channel for each talker.
        speaking_share: The participant's fraction of the two talkers' speech, from 0 to 1. It needs the same.
    """

    articulation_rate: float | None = None
    pause_median_s: float | None = None
    pause_sd_s: float | None = None
    pause_ratio: float | None = None
    f0_median_hz: float | None = None
    f0_range_st: float | None = None
    response_latency_s: float | None = None
    speaking_share: float | None = None


@dataclass(frozen=True)
class Conditions:
    """Estimates of how a call was recorded. A value that cannot be measured is None.

    Attributes:
        snr_db: The power in speech over the power in pauses, in dB.
        reverberation: An index from 0 to 1. It is near 0 with no audible room, and about 0.3 for a speakerphone.
        low_cutoff_hz: The approximate lower edge of the passband in Hz.
        high_cutoff_hz: The approximate upper edge of the passband in Hz, up to 4,000.
        noise_suppression: An index from 0 to 1. It is about 0.1 in ordinary calls, and higher after a suppressor.
        spectral_scale: The scale of the voice's spectrum, with 1 for an average adult. A wrong sample rate
            moves it far more than a change of pitch does.
    """

    snr_db: float | None = None
    reverberation: float | None = None
    low_cutoff_hz: float | None = None
    high_cutoff_hz: float | None = None
    noise_suppression: float | None = None
    spectral_scale: float | None = None

    @property
    def is_measurable(self) -> bool:
        """Whether the noise and the reverberation are within the limits of the measures."""
        is_too_noisy = self.snr_db is not None and self.snr_db < MIN_SNR_DB
        is_too_reverberant = self.reverberation is not None and self.reverberation > MAX_REVERBERATION
        return not (is_too_noisy or is_too_reverberant)


PROSODY_NAMES = tuple(field.name for field in fields(Prosody))
CONDITION_NAMES = tuple(field.name for field in fields(Conditions))
