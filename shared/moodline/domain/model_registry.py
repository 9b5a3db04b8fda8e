"""The registry of emotion models."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Emotion, ModelActivation, MoodScore, Recording, RegisteredModel, ShownModel
from moodline.domain.switches import list_mood_model_activations
from moodline.errors import MoodlineError
from moodline.infra.storage import object_store

if TYPE_CHECKING:
    from moodline.emotion.model import EmotionModel


def list_current_activations(db: Session) -> list[ModelActivation]:
    """Return the active model's activation, then the one that a rollback would restore."""
    query = select(ModelActivation).where(ModelActivation.rolled_back_at.is_(None))
    return list(db.scalars(query.order_by(ModelActivation.id.desc()).limit(2)))


def get_active_version(db: Session) -> str:
    """Return the version of the active emotion model."""
    return list_current_activations(db)[0].model_version


def get_shown_version(db: Session, participant_id: UUID) -> str:
    """Return the version of the emotion model whose scores are shown for the participant."""
    query = select(ShownModel.model_version).where(ShownModel.participant_id == participant_id)
    return db.scalar(query) or get_active_version(db)


def build_shown_score_filter() -> ColumnElement[bool]:
    """Return the condition that MoodScore is on the timeline that ShownModel describes."""
    is_shown_version = (MoodScore.model_version == ShownModel.model_version) & (
        MoodScore.revision == ShownModel.revision
    )
    return MoodScore.superseded_at.is_(None) & (is_shown_version | MoodScore.is_frozen)


def list_missing_models(db: Session, recording: Recording) -> list[RegisteredModel]:
    """Return the active and the shown model, less those that have scored recording.

    During rescoring, a new call needs the shown model too, so that its score appears without delay.
    """
    shown = select(ShownModel.model_version).filter_by(
        participant_id=recording.participant_id, revision=PIPELINE_REVISION
    )
    scored = select(Emotion.model_version).filter_by(recording_id=recording.id, revision=PIPELINE_REVISION)
    versions = {get_active_version(db), *db.scalars(shown)} - set(db.scalars(scored))
    return [db.get_one(RegisteredModel, version) for version in sorted(versions)]


def register_model(db: Session, model: EmotionModel, account_id: UUID | None) -> RegisteredModel:
    """Store model and return its row. Registering the same model again changes nothing."""
    acquire_advisory_lock(db, "models")
    existing = db.get(RegisteredModel, model.version)
    if existing:
        if not object_store.has_object(existing.object_name):  # a restore could not recover it
            object_store.put_object(existing.object_name, io.BytesIO(model.content))
        return existing
    name = object_store.reserve_name("models")
    object_store.put_object(name, io.BytesIO(model.content))
    object_store.keep_object(db, name)
    row = RegisteredModel(
        version=model.version, card=model.card.model_dump(), object_name=name, registered_by=account_id
    )
    db.add(row)
    db.flush()
    return row


def install_default_model(db: Session, model: EmotionModel) -> None:
    """Register the shipped model, and activate it on a new platform or in place of an earlier shipped model.

    A model that a person activated stays active, and so does one on which an active mood model depends.
    """
    acquire_advisory_lock(db, "models")
    is_new = db.get(RegisteredModel, model.version) is None
    register_model(db, model, None)
    activations = list_current_activations(db)
    has_mood_model = any(activation.model_id for activation in list_mood_model_activations(db)[:1])
    if not activations or (is_new and activations[0].activated_by is None and not has_mood_model):
        db.add(ModelActivation(model_version=model.version))


@lru_cache(maxsize=2)
def fetch_model(version: str, object_name: str) -> EmotionModel:
    """Return the stored model. Raise MoodlineError if its content is not `version`."""
    from moodline.emotion.model import EmotionModel

    model = EmotionModel(b"".join(object_store.read_object(object_name)))
    if model.version != version:
        raise MoodlineError(f"The stored model is not version {version}.")
    return model
