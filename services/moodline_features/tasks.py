"""The features service's job handlers and entry point."""

from contextlib import suppress
from itertools import chain

import numpy as np
from sqlalchemy.orm import Session

from moodline.audio.prepare import PreparedCall
from moodline.db.models import Job, KeptFeatures, Measurement, Recording, RecordingState, Task
from moodline.domain.consent import is_recording_consented
from moodline.domain.model_registry import list_missing_models
from moodline.domain.pipeline import (
    RESTART,
    NextStage,
    UnscoredError,
    has_outdated_measurement,
    limit_attempts,
    make_stage_handler,
    open_audio,
)
from moodline.encryption import DecryptionError
from moodline.errors import MoodlineError
from moodline.features.pitch import track_pitch
from moodline.features.prosody import measure_prosody
from moodline.features.published_rhythm import compute_published_rhythm
from moodline.features.rhythm import RHYTHM_SET, compute_call_rhythm, compute_window_rhythm
from moodline.features.sets import FEATURE_SETS
from moodline.infra.jobs.worker import run_worker
from moodline.infra.storage.arrays import read_arrays, write_arrays
from moodline.infra.storage.audio_store import AudioStore, require_audio_access
from moodline.runtime import limit_to_one_thread
from moodline.settings import get_settings


@make_stage_handler
def measure_features(db: Session, recording: Recording, audio_store: AudioStore, inputs: dict[str, str]) -> NextStage:
    """Store the call's prosody and rhythm, and write the features that the emotion stage needs."""
    if has_outdated_measurement(db, recording):
        return RESTART
    samples, gain, *spans = read_arrays(audio_store, inputs["call"])
    call = PreparedCall(samples, float(gain[0]), *spans)

    def write_features(name: str) -> str:
        """Write the segments' times, then each segment's features, and return the object's name."""
        times = np.array(call.convert_to_seconds(call.segments))
        return write_arrays(db, audio_store, chain([times], map(FEATURE_SETS[name], call.get_segment_audio())))

    with limit_to_one_thread():
        measurement = db.get_one(Measurement, recording.id)
        if measurement.rhythm_set is None:
            measurement.rhythm_set = RHYTHM_SET
            measurement.rhythm = compute_call_rhythm(call)
            prosody, conditions = measure_prosody(call, measurement.snr_db)
            measurement.prosody = vars(prosody)
            measurement.conditions = vars(conditions)
        for name in get_settings().keep_features:
            if not db.get(KeptFeatures, (recording.id, name)):
                db.add(KeptFeatures(recording_id=recording.id, feature_set=name, object_name=write_features(name)))
        feature_sets = {model.card["features"] for model in list_missing_models(db, recording)}
        return NextStage(
            RecordingState.MEASURED, Task.SCORE_EMOTION, {name: write_features(name) for name in feature_sets}
        )


def measure_published_rhythm(db: Session, job: Job) -> None:
    """Store the call's rhythm as the front ends of Gideon et al. measure it."""
    recording = db.get_one(Recording, job.recording_id)
    measurement = db.get_one(Measurement, job.recording_id)
    if is_recording_consented(db, recording):
        with suppress(UnscoredError, DecryptionError), limit_to_one_thread():
            plaintext, _ = open_audio(recording, AudioStore.from_participant(db, recording.participant_id))
            measurement.published_rhythm = compute_published_rhythm(plaintext, measurement.channel or 0)


HANDLERS = {Task.MEASURE: measure_features, Task.PUBLISHED_RHYTHM: limit_attempts(measure_published_rhythm)}


def main() -> None:
    """Check the settings and keys, then run the features worker."""
    require_audio_access()
    for name in get_settings().keep_features:
        if name not in FEATURE_SETS:
            raise MoodlineError(f"MOODLINE_KEEP_FEATURES: {name} is not one of {', '.join(FEATURE_SETS)}.")
        FEATURE_SETS[name](np.zeros(8000, np.float32))  # A missing library fails at start, not in a job.
    # These compile before the pool forks.
    noise = np.random.default_rng(0).normal(size=16_000)
    compute_window_rhythm(noise[None])
    track_pitch(noise, np.arange(2), np.arange(2))
    run_worker("features", HANDLERS)
