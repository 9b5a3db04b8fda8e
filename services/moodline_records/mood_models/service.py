"""Trains and activates mood models."""

from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import MoodModelActivation, Task, TrainedMoodModel, TrainingState
from moodline.domain.model_registry import get_active_version
from moodline.domain.switches import list_mood_model_activations
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline.settings import get_settings
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.mood_models.schemas import MoodModelCreate, MoodModelOut
from moodline_records.web.pagination import Page, Pager

MOOD_MODELS_PATH = "/v1/mood-models"


def get_report_path(model_id: UUID | str) -> str:
    """Return the path of a model's validation report."""
    return f"{MOOD_MODELS_PATH}/{model_id}/report"


def _build_response(db: Session, model: TrainedMoodModel) -> MoodModelOut:
    return MoodModelOut(
        id=model.id,
        state=model.state,
        active=any(activation.model_id == model.id for activation in list_mood_model_activations(db)[:1]),
        requested_at=model.requested_at,
        emotion_model_version=model.emotion_model_version,
        results=model.results,
        report=get_report_path(model.id),
    )


def _load_model_row(db: Session, model_id: UUID) -> TrainedMoodModel:
    model = db.get(TrainedMoodModel, model_id)
    if model is None:
        raise build_not_found_error("mood model")
    return model


def start_training(db: Session, principal: Principal, body: MoodModelCreate) -> MoodModelOut:
    """Enqueue the training of a new mood model."""
    model = TrainedMoodModel(
        requested_by=principal.account.id, published_systems=body.published_systems, state=TrainingState.TRAINING
    )
    db.add(model)
    db.flush()
    enqueue_job(db, Task.TRAIN_MOOD, priority=Priority.BACKGROUND, inputs={"model": str(model.id)})
    get_audit_scope(db).object_id = model.id
    return _build_response(db, model)


def list_mood_models(db: Session, pager: Pager) -> Page[MoodModelOut]:
    """Return a page of mood models, in the order in which they were requested."""
    keys = [TrainedMoodModel.requested_at, TrainedMoodModel.id]
    return pager.fetch_page(db, select(TrainedMoodModel), keys, partial(_build_response, db))


def get_mood_model(db: Session, model_id: UUID) -> MoodModelOut:
    """Return a mood model, or raise ApiError 404."""
    return _build_response(db, _load_model_row(db, model_id))


def get_report(db: Session, model_id: UUID) -> str:
    """Return a model's validation report as HTML. Raise ApiError 409 unless its training has finished."""
    model = _load_model_row(db, model_id)
    if model.report is None:
        is_training = model.state is TrainingState.TRAINING
        raise ApiError(409, "not_ready", f"The model's state is {model.state}.", retry=is_training)
    return model.report


def activate_mood_model(db: Session, principal: Principal, model_id: UUID) -> MoodModelOut:
    """Activate a model. Raise ApiError 409 unless it passed validation under the current emotion model and rule."""
    model = _load_model_row(db, model_id)
    if not model.fit_tasks:
        reasons = [f"{task}: {' '.join(result['reasons'])}" for task, result in (model.results or {}).items()]
        explanation = " ".join(reasons) or f"Its state is {model.state}."
        raise ApiError(409, "not_fit", f"The model is not fit for use. {explanation}")
    if (model.emotion_model_version, model.label_rule) != (get_active_version(db), get_settings().label_rule):
        raise ApiError(409, "not_fit", "The model was trained under another emotion model or label rule. Train again.")
    db.add(MoodModelActivation(model_id=model_id, account_id=principal.account.id))
    return _build_response(db, model)


def deactivate_mood_model(db: Session, principal: Principal) -> None:
    """Stop giving probabilities to new calls."""
    db.add(MoodModelActivation(model_id=None, account_id=principal.account.id))
