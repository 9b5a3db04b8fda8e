"""Destroys a participant's key, objects and rows, and then checks that they are gone."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from moodline.db.cascades import OWNER_COLUMNS, list_participant_tables
from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import (
    Clip,
    Device,
    EmergencyAccess,
    Job,
    KeptFeatures,
    Participant,
    Recording,
    RegisteredModel,
    TrainedMoodModel,
    Upload,
)
from moodline.db.models.jobs import STAGES
from moodline.domain.clips import compute_speaker_pseudonym
from moodline.errors import MoodlineError
from moodline.infra.storage import object_store

NIL_UUID = UUID(int=0)
type OwnerIds = dict[str, Sequence[UUID]]


def lock_training_results(db: Session) -> None:
    """Order this transaction against erasures, so that a training cannot store an id that one has just removed."""
    acquire_advisory_lock(db, "training results")


def _list_object_names(db: Session, participant_id: UUID, owners: OwnerIds) -> list[str]:
    names = {
        *db.scalars(select(Recording.object_name).filter_by(participant_id=participant_id)),
        *db.scalars(select(Clip.object_name).filter_by(participant_id=participant_id)),
        *db.scalars(select(KeptFeatures.object_name).where(KeptFeatures.recording_id.in_(owners["recording_id"]))),
    }
    for parts in db.scalars(select(Upload.parts).where(Upload.device_id.in_(owners["device_id"]))):
        names.update(parts)
    for job in db.scalars(select(Job).filter_by(participant_id=participant_id)):
        if job.task in STAGES:
            names.update((job.inputs or {}).values())
    return [name for name in names if name]


def erase_participant_data(db: Session, participant_id: UUID) -> dict[str, Any]:
    """Delete the participant's objects and rows, and return a report. It is idempotent.

    Raise MoodlineError if any of them still exists afterwards.
    """
    db.execute(select(Job.id).filter_by(participant_id=participant_id).with_for_update())  # waits for running jobs
    db.execute(select(Participant.id).filter_by(id=participant_id).with_for_update())  # blocks new dependent rows
    owners: OwnerIds = {
        "participant_id": [participant_id],
        "recording_id": db.scalars(select(Recording.id).filter_by(participant_id=participant_id)).all(),
        "device_id": db.scalars(select(Device.id).filter_by(participant_id=participant_id)).all(),
    }
    object_names = _list_object_names(db, participant_id, owners)
    row_counts = _count_rows(db, owners)
    for name in object_names:
        object_store.remove_object(name)
    object_store.purge_hidden_versions()
    emergencies = EmergencyAccess.participant_id == participant_id
    db.connection().execute(delete(EmergencyAccess).where(emergencies, EmergencyAccess.reviewed_at.is_not(None)))
    db.connection().execute(update(EmergencyAccess).where(emergencies).values(sealed_reason=None))
    lock_training_results(db)
    db.execute(delete(Participant).filter_by(id=participant_id).execution_options(synchronize_session=False))
    training_ids = TrainedMoodModel.participant_ids
    unlink_models = update(TrainedMoodModel).values(
        participant_ids=func.array_replace(training_ids, participant_id, NIL_UUID)
    )
    unlink_models = unlink_models.where(func.array_position(training_ids, participant_id) > 0).returning(
        TrainedMoodModel.id
    )
    mood_model_ids = db.scalars(unlink_models.execution_options(synchronize_session=False)).all()
    if _count_rows(db, owners) or any(map(object_store.has_object, object_names)):
        raise MoodlineError("A row or an object of the participant still exists after the erasure.")
    emotion_model_versions = [
        model.version
        for model in db.scalars(select(RegisteredModel))
        if any(
            compute_speaker_pseudonym(participant_id) in model.card["speakers"].get(role, ())
            for role in ("train", "validation")
        )
    ]
    affected_models = {
        "mood_models_trained_on_them": [str(id) for id in mood_model_ids],
        "emotion_models_trained_on_them": emotion_model_versions,
    }
    return {"objects": len(object_names), "rows": row_counts, **affected_models}


def _count_rows(db: Session, owners: OwnerIds) -> dict[str, int]:
    counts = {}
    for table in list_participant_tables():
        column = next(name for name in OWNER_COLUMNS if name in table.columns)
        counts[table.name] = db.execute(
            select(func.count()).where(table.columns[column].in_(owners[column]))
        ).scalar_one()
    return {name: count for name, count in counts.items() if count}
