"""The preprocessing service's job handlers and entry point."""

import io
import os
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from sqlalchemy.orm import Session

from moodline.audio.encode import encode_audio
from moodline.audio.prepare import PreparedCall, Quality, prepare_call
from moodline.audio.status import Status
from moodline.db.engine import open_transaction
from moodline.db.models import Device, Measurement, Recording, RecordingState, Task
from moodline.db.models.recordings import STATES_WITH_EMOTION
from moodline.domain.pipeline import (
    NextStage,
    UnscoredError,
    has_outdated_measurement,
    limit_attempts,
    make_stage_handler,
    open_audio,
)
from moodline.domain.unscored_reasons import UnscoredReason
from moodline.errors import MoodlineError
from moodline.infra.crypto.keys import load_recipient
from moodline.infra.jobs.scheduling import enqueue_job
from moodline.infra.jobs.worker import run_worker
from moodline.infra.storage.arrays import write_arrays
from moodline.infra.storage.audio_store import AudioStore, require_audio_access
from moodline.runtime import limit_to_one_thread
from moodline.settings import get_settings
from moodline_preprocessing import clips, maintenance

TRUNCATED_MESSAGE = "The encrypted file was cut short or damaged; only its start could be authenticated."
MIXED_CHANNEL_MESSAGE = (
    "The phone is enrolled as recording both sides, but sent one channel, which may be a mix of them."
)


@make_stage_handler
def prepare_recording(db: Session, recording: Recording, audio_store: AudioStore, inputs: dict[str, str]) -> NextStage:
    """Store the recording's quality and speech spans, and write its prepared audio for the next stage."""
    plaintext, is_complete = open_audio(recording, audio_store)
    quality, call = _prepare_audio(plaintext, is_complete, db.get_one(Device, recording.device_id).channel)
    if recording.state not in STATES_WITH_EMOTION or (call and has_outdated_measurement(db, recording)):
        _store_measurement(db, recording, quality, call)
    if call is None:
        raise UnscoredError(UnscoredReason(quality.status), quality.message or "")
    spans = (call.speech, call.turns, call.segments, call.other_speech)
    name = write_arrays(db, audio_store, [call.samples, np.array([call.gain]), *spans])
    return NextStage(RecordingState.PREPARED, Task.MEASURE, {"call": name})


def _store_measurement(db: Session, recording: Recording, quality: Quality, call: PreparedCall | None) -> None:
    """Replace the recording's measurement, clearing what the features stage adds to it."""
    features = dict.fromkeys(("rhythm_set", "rhythm", "prosody", "conditions"))
    speech = call.convert_to_seconds(call.speech) if call else []
    version = get_settings().front_end.version
    db.merge(
        Measurement(recording_id=recording.id, pipeline_version=version, speech=speech, **vars(quality), **features)
    )


def _prepare_audio(plaintext: BinaryIO, is_complete: bool, channel: int | None) -> tuple[Quality, PreparedCall | None]:
    with plaintext, limit_to_one_thread():
        if not is_complete and not plaintext.tell():
            raise UnscoredError(
                UnscoredReason.UNDECRYPTABLE,
                "The encrypted file was cut short before any of it could be authenticated.",
            )
        quality, call = prepare_call(plaintext, get_settings().front_end, channel=channel)
    if channel is not None and quality.channels == 1 and quality.status is not Status.SILENT:
        return Quality(Status.TWO_TALKERS, MIXED_CHANNEL_MESSAGE, quality.duration_s, quality.channels), None
    if not is_complete:
        message = TRUNCATED_MESSAGE if call else f"{quality.message} {TRUNCATED_MESSAGE}"
        quality = replace(quality, status=Status.PARTIAL if call else quality.status, message=message)
    return quality, call


HANDLERS = {
    Task.PREPARE: prepare_recording,
    Task.RELEASE_CLIPS: limit_attempts(clips.release_clips),
    Task.WITHDRAW_CLIPS: clips.withdraw_clips,
    Task.GENERATE_KEY: maintenance.create_participant_key,
    Task.DISCARD: maintenance.delete_discarded_object,
    Task.EXPIRE_AUDIO: maintenance.expire_audio,
    Task.WRITE_REVOCATION: maintenance.write_revocation_entry,
    Task.ERASE: maintenance.erase_participant,
}


def main() -> None:
    """Check the settings and keys, then run the preprocessing worker."""
    require_audio_access()
    if get_settings().annotation:
        load_recipient("annotation")
    backups = get_settings().get_required("backups")
    if not os.access(backups, os.W_OK):
        raise MoodlineError(f"MOODLINE_BACKUPS is {backups}, which is not writable. The revocation log is kept there.")
    with open_transaction() as db:
        # Immediately, because it also completes a revocation log that was moved or is out of date.
        enqueue_job(db, Task.EXPIRE_AUDIO)
    noise = np.random.default_rng(0).normal(size=8000).clip(-0.9, 0.9)
    prepare_call(io.BytesIO(encode_audio(noise)))  # compiles before the pool forks
    run_worker("preprocessing", HANDLERS)
