"""Trains an emotion model on the site's ratings, and compares it with the active model on held-out speakers."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from scipy.io import wavfile
from sqlalchemy.orm import Session

from moodline.db.engine import open_transaction
from moodline.db.models import EmotionTraining, Job, RegisteredModel, TrainingState
from moodline.domain import model_registry
from moodline.domain.clips import compute_speaker_pseudonym, load_clip_ratings
from moodline.emotion.corpus import Clip as RatedClip
from moodline.emotion.corpus import list_speakers, stack_targets
from moodline.emotion.evaluation import evaluate_model
from moodline.emotion.model import EmotionModel
from moodline.emotion.ratings import MIN_RATINGS, compute_target
from moodline.emotion.training import runs
from moodline.emotion.training.registry import build_systems
from moodline.errors import MoodlineError
from moodline.infra.jobs.runner import Handler
from moodline.infra.jobs.scheduling import reschedule_job
from moodline.infra.outages import OUTAGES
from moodline.infra.storage import object_store
from moodline.infra.storage.audio_store import AudioStore
from moodline.operations.erasure import lock_training_results
from moodline.runtime import limit_to_one_thread

MAX_ATTEMPTS = 3
MIN_CLIPS = 12


def load_rated_clips() -> dict[str, RatedClip]:
    """Return each clip that has at least MIN_RATINGS ratings, by its object name."""
    with open_transaction() as db:
        rows = [row for row in load_clip_ratings(db) if len(row.activation) >= MIN_RATINGS]
        participant_ids = {row.participant_id for row in rows}
        audio_stores = {id: AudioStore.from_participant(db, id) for id in participant_ids}
    clips = {}
    for row in rows:
        wav_file, _ = audio_stores[row.participant_id].read_object(row.object_name)
        wav_file.seek(0)
        _, samples = wavfile.read(wav_file)
        target = compute_target(list(zip(row.activation, row.valence, strict=True)))
        clips[row.object_name] = RatedClip(compute_speaker_pseudonym(row.participant_id), samples, target)
    return clips


def train_emotion_model(job: Job) -> Handler:
    """Run the training that job.inputs names, and return the handler that stores its result."""
    if job.attempts > MAX_ATTEMPTS:
        return partial(_store_failure, "The emotion worker failed repeatedly. It may lack memory: see its log.")
    with open_transaction() as db:
        request = _get_training(db, job).request
    try:
        with limit_to_one_thread():
            clips = load_rated_clips()
            model, comparison = _train_and_compare(request, list(clips.values()))
    except object_store.MissingObjectError:
        return reschedule_job
    except OUTAGES:
        raise
    except MoodlineError as error:
        return partial(_store_failure, str(error))

    def store_model(db: Session, job: Job) -> None:
        lock_training_results(db)
        if set(clips) - {row.object_name for row in load_clip_ratings(db)}:  # withdrawn or erased during training
            reschedule_job(db, job)
            return
        training = _get_training(db, job)
        training.model_version = model_registry.register_model(db, model, training.requested_by).version
        training.state = TrainingState.TRAINED
        training.comparison = comparison

    return store_model


def _get_training(db: Session, job: Job) -> EmotionTraining:
    return db.get_one(EmotionTraining, (job.inputs or {})["training"])


def _store_failure(message: str, db: Session, job: Job) -> None:
    training = _get_training(db, job)
    training.state = TrainingState.FAILED
    training.message = message


def _load_registered_model(version: str | None = None) -> EmotionModel:
    """Return the model of version, or the active model."""
    with open_transaction() as db:
        registered = db.get_one(RegisteredModel, version or model_registry.get_active_version(db))
    return model_registry.fetch_model(registered.version, registered.object_name)


def _train_and_compare(request: dict[str, Any], clips: list[RatedClip]) -> tuple[EmotionModel, dict[str, Any]]:
    if len(clips) < MIN_CLIPS:
        raise MoodlineError(
            f"Training needs {MIN_CLIPS} clips with {MIN_RATINGS} ratings each. There are {len(clips)}."
        )
    if not stack_targets(clips).std(axis=0).all():
        raise MoodlineError("Every clip has the same mean rating on one axis, so there is nothing to learn or compare.")
    active_model = _load_registered_model()
    speakers = set(list_speakers(clips))
    active_speakers = active_model.find_training_speakers(speakers)
    if request["model_version"]:
        model = _load_registered_model(request["model_version"])
    else:
        (system,) = build_systems([request["system"]], request["epochs"], request["grid"])
        split = runs.split_speakers(sorted(speakers), request["seed"], never_tested=active_speakers)
        with tempfile.TemporaryDirectory() as directory:  # holds weights, never audio
            model = runs.train_model(system, clips, Path(directory), request["seed"], split)
    held_out_clips = runs.filter_clips(clips, speakers - model.find_training_speakers(speakers) - active_speakers)
    if not held_out_clips:
        raise MoodlineError("Every rated speaker has trained one of the two models, so none can compare them.")
    return model, {
        "model": evaluate_model(model, held_out_clips)["all"],
        "active": evaluate_model(active_model, held_out_clips)["all"],
        "active_version": active_model.version,
    }
