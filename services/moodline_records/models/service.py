"""Registers, activates and rolls back emotion models."""

from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import EmotionTraining, RegisteredModel, ShownModel, get_utc_now
from moodline.db.models.results import ModelActivation
from moodline.domain import model_registry
from moodline.infra.jobs.scheduling import schedule_all_scoring
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.models.schemas import ModelOut
from moodline_records.web.pagination import Page, Pager


def _build_response(db: Session, model: RegisteredModel) -> ModelOut:
    participant_count = db.scalar(select(func.count()).where(ShownModel.model_version == model.version))
    is_active = model.version == model_registry.get_active_version(db)
    return ModelOut.model_validate(vars(model) | {"active": is_active, "participants": participant_count})


def _load_model_row(db: Session, version: str) -> RegisteredModel:
    model = db.get(RegisteredModel, version)
    if model is None:
        raise build_not_found_error("model")
    return model


def list_models(db: Session, pager: Pager) -> Page[ModelOut]:
    """Return a page of models, in registration order."""
    keys = [RegisteredModel.registered_at, RegisteredModel.version]
    return pager.fetch_page(db, select(RegisteredModel), keys, partial(_build_response, db))


def get_model(db: Session, version: str) -> ModelOut:
    """Return a model, or raise ApiError 404."""
    return _build_response(db, _load_model_row(db, version))


def find_latest_comparison(db: Session, version: str) -> dict[str, Any] | None:
    """Return the model's latest comparison on this site's ratings, or None."""
    query = select(EmotionTraining.comparison).filter_by(model_version=version)
    return db.scalars(query.order_by(EmotionTraining.requested_at.desc()).limit(1)).first()


def register_model(db: Session, principal: Principal, content: bytes) -> ModelOut:
    """Register a model file, after checking that it has an evaluation and that it runs."""
    from moodline.emotion.model import EmotionModel  # slow to import, and seldom needed here

    model = EmotionModel(content)
    if "all" not in model.card.evaluation:
        raise ApiError(422, "not_evaluated", "The model's card has no evaluation on held-out speakers.")
    noise = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    model.predict(model.features(noise))
    get_audit_scope(db).object_id = model.version
    return _build_response(db, model_registry.register_model(db, model, principal.account.id))


def activate_model(db: Session, principal: Principal, version: str) -> ModelOut:
    """Make a model the active one, and enqueue the rescoring of every participant."""
    model = _load_model_row(db, version)
    acquire_advisory_lock(db, "models")
    if model_registry.get_active_version(db) != version:
        db.add(ModelActivation(model_version=version, activated_by=principal.account.id))
        schedule_all_scoring(db)
    get_audit_scope(db).object_id = version
    return _build_response(db, model)


def roll_back_model(db: Session) -> ModelOut:
    """Reactivate the previous model. Raise ApiError 409 if there is none."""
    acquire_advisory_lock(db, "models")
    active, *previous = model_registry.list_current_activations(db)
    if not previous:
        raise ApiError(409, "conflict", "No model was active before this one.")
    active.rolled_back_at = get_utc_now()
    schedule_all_scoring(db)
    get_audit_scope(db).object_id = previous[0].model_version
    return get_model(db, previous[0].model_version)
