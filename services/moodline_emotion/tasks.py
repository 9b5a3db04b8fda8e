"""The emotion service's job handlers and entry point."""

from sqlalchemy.orm import Session

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.models import Emotion, Recording, RecordingState, Task
from moodline.domain import model_registry
from moodline.domain.pipeline import RESTART, NextStage, has_outdated_measurement, make_stage_handler
from moodline.infra.jobs.worker import run_worker
from moodline.infra.storage.arrays import read_arrays
from moodline.infra.storage.audio_store import AudioStore, require_audio_access
from moodline.settings import get_settings
from moodline_emotion.training import train_emotion_model


@make_stage_handler
def score_emotion(db: Session, recording: Recording, audio_store: AudioStore, inputs: dict[str, str]) -> NextStage:
    """Score the recording with each model that has not scored it yet."""
    missing_models = model_registry.list_missing_models(db, recording)
    lacks_features = any(registered.card["features"] not in inputs for registered in missing_models)
    if lacks_features or has_outdated_measurement(db, recording):
        return RESTART
    for registered in missing_models:
        times, *features = read_arrays(audio_store, inputs[registered.card["features"]])
        emotion = model_registry.fetch_model(registered.version, registered.object_name).score_call(
            times.tolist(), features
        )
        versions = {"model_version": registered.version, "pipeline_version": get_settings().front_end.version}
        db.add(Emotion(recording_id=recording.id, revision=PIPELINE_REVISION, **versions, **emotion.to_dict()))
    return NextStage(RecordingState.ANALYSED, Task.SCORE_MOOD)


HANDLERS = {Task.SCORE_EMOTION: score_emotion}
TRAINING_HANDLERS = {Task.TRAIN_EMOTION: train_emotion_model}


def main() -> None:
    """Run the emotion worker."""
    require_audio_access()
    run_worker("emotion", HANDLERS, TRAINING_HANDLERS)
