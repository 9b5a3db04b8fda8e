"""Summarizes a call's speech as its articulation rate, pauses, pitch and turn taking."""

import numpy as np

from moodline.audio.prepare import PreparedCall
from moodline.audio.speech.spans import FRAMES_PER_S, convert_spans_to_mask
from moodline.features.conditions import estimate_conditions
from moodline.features.pitch import track_pitch
from moodline.features.prosody_values import Conditions, Prosody
from moodline.features.speech_frames import STEP_S, SpeechFrames, measure_speech_frames
from moodline.features.turn_taking import compute_response_latency_s, compute_speaking_share

MIN_SPEECH_STEPS = 100
MIN_VOICED_STEPS = 50
MIN_PAUSES = 3
PAUSE_RANGE_S = (0.15, 2.0)
OUTLIER_SEMITONES = 10  # Further from the median, a frame is creak or an octave error.
RANGE_PERCENTILES = (10, 90)
NOISE_MARGIN_FRAMES = 10


def measure_prosody(call: PreparedCall, snr_db: float | None) -> tuple[Prosody, Conditions]:
    """Return the call's prosody and conditions. The prosody is all None in too much noise or reverberation."""
    speech = measure_speech_frames(call)
    conditions = estimate_conditions(speech, snr_db)
    if speech is None or len(speech.frames) < MIN_SPEECH_STEPS or not conditions.is_measurable:
        return Prosody(), conditions
    values = _summarize_pauses(speech, call.other_speech) | _summarize_pitch(
        track_pitch(call.samples, speech.frames, _find_noise_frames(speech))
    )
    values["articulation_rate"] = float(speech.syllables.mean(dtype=np.float64) / STEP_S)
    if len(call.other_speech):
        values["response_latency_s"] = compute_response_latency_s(call.speech, call.other_speech)
        values["speaking_share"] = compute_speaking_share(call.speech, call.other_speech)
    return Prosody(**values), conditions


def find_pauses_s(spans: np.ndarray, other_speech: np.ndarray) -> np.ndarray:
    """Return the length of each gap between spans that is within PAUSE_RANGE_S and has none of other_speech."""
    gap_starts = spans[:-1, 1]
    gap_ends = spans[1:, 0]
    overlap_counts = np.searchsorted(other_speech[:, 0], gap_ends) - np.searchsorted(other_speech[:, 1], gap_starts)
    gaps_s = (gap_ends - gap_starts)[overlap_counts == 0] / FRAMES_PER_S
    return gaps_s[(gaps_s >= PAUSE_RANGE_S[0]) & (gaps_s <= PAUSE_RANGE_S[1])]


def _summarize_pauses(speech: SpeechFrames, other_speech: np.ndarray) -> dict[str, float | None]:
    pauses_s = find_pauses_s(speech.spans, other_speech)
    values: dict[str, float | None] = {
        "pause_ratio": float(pauses_s.sum() / (pauses_s.sum() + len(speech.frames) * STEP_S))
    }
    if len(pauses_s) >= MIN_PAUSES:
        values["pause_median_s"] = float(np.median(pauses_s))
        values["pause_sd_s"] = float(pauses_s.std(ddof=1))
    return values


def _find_noise_frames(speech: SpeechFrames) -> np.ndarray:
    """Return the frames between the first and the last speech that are clear of it."""
    spans = speech.spans
    widened_spans = (spans + np.array([-NOISE_MARGIN_FRAMES, NOISE_MARGIN_FRAMES])).clip(0)
    return spans[0, 0] + np.flatnonzero(~convert_spans_to_mask(widened_spans, spans[-1, 1])[spans[0, 0] :])


def _summarize_pitch(pitch_hz: np.ndarray) -> dict[str, float | None]:
    voiced_hz = pitch_hz[~np.isnan(pitch_hz)]
    if len(voiced_hz) < MIN_VOICED_STEPS:
        return {}
    median_hz = float(np.median(voiced_hz))
    semitones = 12 * np.log2(voiced_hz / median_hz)
    is_near = np.abs(semitones) <= max(OUTLIER_SEMITONES, np.median(np.abs(semitones)))
    low, high = np.percentile(semitones[is_near], RANGE_PERCENTILES)
    return {"f0_median_hz": median_hz, "f0_range_st": float(high - low)}
