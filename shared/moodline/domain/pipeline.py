"""Moves a recording through the pipeline's stages. A stage's result and the next job commit together."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import BinaryIO

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from moodline.audio.options import PIPELINE_REVISION, is_current_pipeline
from moodline.db.models import Emotion, Job, Measurement, Recording, RecordingState, Task
from moodline.db.models.recordings import STATES_WITH_EMOTION
from moodline.domain.consent import is_recording_consented
from moodline.domain.model_registry import list_missing_models
from moodline.domain.unscored_reasons import UnscoredReason
from moodline.encryption import DecryptionError
from moodline.errors import MoodlineError
from moodline.infra.jobs.scheduling import MAX_ATTEMPTS, enqueue_job
from moodline.infra.observability import metrics
from moodline.infra.storage import object_store
from moodline.infra.storage.audio_store import AudioStore
from moodline.settings import get_settings

log = logging.getLogger(__name__)


class UnscoredError(MoodlineError):
    """Ends a recording's analysis, with a reason and a message that staff see."""

    def __init__(self, reason: UnscoredReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class NextStage:
    """A stage's outcome: the recording's new state, and the next task with its input objects."""

    state: RecordingState
    task: Task
    inputs: dict[str, str] | None = None


RESTART = NextStage(RecordingState.RECEIVED, Task.PREPARE)
"""The outcome of a stage whose input is of no use, because the model or the pipeline changed while it waited."""
Stage = Callable[[Session, Recording, AudioStore, dict[str, str]], NextStage]


def open_audio(recording: Recording, audio_store: AudioStore) -> tuple[BinaryIO, bool]:
    """Return the recording's plaintext, and whether it is complete. Raise UnscoredError if it was deleted."""
    with suppress(object_store.MissingObjectError):
        if recording.object_name:
            return audio_store.read_object(recording.object_name, recording.sha256)
    raise UnscoredError(UnscoredReason.AUDIO_GONE, "The recording's audio is no longer in the store.")


def has_outdated_measurement(db: Session, recording: Recording) -> bool:
    """Return whether the recording was last prepared by an earlier revision of the pipeline."""
    version = db.scalar(select(Measurement.pipeline_version).filter_by(recording_id=recording.id))
    return not is_current_pipeline(version or "")


def make_stage_handler(stage: Stage) -> Callable[[Session, Job], None]:
    """Return a job handler that checks consent, runs stage, and enqueues the stage that follows."""

    @wraps(stage)
    def run_stage(db: Session, job: Job) -> None:
        recording = db.get_one(Recording, job.recording_id)
        # A recording that is being rescored keeps its old score, so it is retried indefinitely.
        if job.attempts > MAX_ATTEMPTS and recording.state not in STATES_WITH_EMOTION:
            mark_failed(db, job)
            return
        try:
            if not is_recording_consented(db, recording):
                raise UnscoredError(UnscoredReason.NO_CONSENT, "Consent was withdrawn before this call was analysed.")
            next_stage = stage(
                db, recording, AudioStore.from_participant(db, recording.participant_id), job.inputs or {}
            )
        except UnscoredError as error:
            _end_without_score(db, job, RecordingState.UNSCORED, error.reason, str(error))
        except DecryptionError as error:
            _end_without_score(db, job, RecordingState.UNSCORED, UnscoredReason.UNDECRYPTABLE, str(error))
        else:
            if recording.state not in STATES_WITH_EMOTION:  # Rescoring does not hide the current score.
                recording.state = next_stage.state
            _schedule_next_stage(db, job, next_stage.task, next_stage.inputs)

    return run_stage


def limit_attempts(handler: Callable[[Session, Job], None]) -> Callable[[Session, Job], None]:
    """Return a handler for optional work on a recording, which gives a job up after MAX_ATTEMPTS."""

    @wraps(handler)
    def run_handler(db: Session, job: Job) -> None:
        if job.attempts <= MAX_ATTEMPTS:
            handler(db, job)

    return run_handler


def mark_failed(db: Session, job: Job) -> None:
    """Give up job's recording, which staff can then retry."""
    message = f"The {job.queue} service failed on this recording {MAX_ATTEMPTS} times. It is kept and can be run again."
    _end_without_score(db, job, RecordingState.FAILED, UnscoredReason.WORKER_FAILED, message)


def _end_without_score(db: Session, job: Job, state: RecordingState, reason: UnscoredReason, message: str) -> None:
    recording = db.get_one(Recording, job.recording_id)
    current_result = exists().where(Emotion.recording_id == recording.id, Emotion.revision == PIPELINE_REVISION)
    # A call that an earlier revision analysed but did not score has no score to keep.
    if recording.state is RecordingState.SCORED or db.scalar(select(current_result)):
        version = get_settings().front_end.version
        for model in list_missing_models(db, recording):
            versions = {"model_version": model.version, "revision": PIPELINE_REVISION, "pipeline_version": version}
            db.add(Emotion(recording_id=recording.id, **versions, segments=[]))
    else:
        recording.state = state
        recording.reason = reason
        recording.message = message
        log.info("recording.unscored", extra={"recording": recording.id, "reason": reason})
        metrics.UNSCORED.labels(reason).inc()
    _schedule_next_stage(db, job, Task.SCORE_MOOD, None)


def _schedule_next_stage(db: Session, job: Job, task: Task, inputs: dict[str, str] | None) -> None:
    for name in (job.inputs or {}).values():
        object_store.discard_object(db, name)
    recording_id = None if task is Task.SCORE_MOOD else job.recording_id
    enqueue_job(
        db, task, priority=job.priority, participant_id=job.participant_id, recording_id=recording_id, inputs=inputs
    )
