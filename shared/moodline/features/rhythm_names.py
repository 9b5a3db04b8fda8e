"""The names of the 217 rhythm values, importable without the signal libraries."""

from moodline.features.statistics import STATISTICS

MEASURES = {
    "power_ratio": "the envelope's power at 1 to 3.5 Hz over that at 3.5 to 10 Hz",
    "centroid": "the centroid of the envelope's spectrum, in Hz",
    "imf_ratio": "the size of the envelope's second mode over its first",
    "imf1_hz_mean": "the first mode's mean frequency, in Hz",
    "imf1_hz_sd": "the SD of the first mode's frequency, in Hz",
    "imf2_hz_mean": "the second mode's mean frequency, in Hz",
    "imf2_hz_sd": "the SD of the second mode's frequency, in Hz",
}
RHYTHM_NAMES = tuple(f"{measure}.{statistic}" for measure in MEASURES for statistic in STATISTICS)
