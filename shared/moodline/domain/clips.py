"""Queries and rules about annotation clips that several services share."""

import hashlib
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Row, Select, SQLColumnExpression, and_, exists, func, select
from sqlalchemy.orm import Session

from moodline.db.models import Assignment, Clip, Recording, Scope, Task, Verdict
from moodline.domain.consent import has_current_consent
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.infra.storage import object_store


def is_audible() -> ColumnElement[bool]:
    """Return the condition that Clip may be played. It reflects a withdrawal before any worker has acted."""
    excluded = exists().where(Recording.id == Clip.recording_id, Recording.excluded)
    return and_(Clip.object_name.is_not(None), has_current_consent(Scope.ANNOTATION, Clip.participant_id), ~excluded)


def is_unreleased() -> ColumnElement[bool]:
    """Return the condition that Clip has no audio yet and was not rejected."""
    return Clip.object_name.is_(None) & (Clip.verdict.is_(None) | (Clip.verdict == Verdict.ACCEPTED))


def schedule_clip_release(db: Session, *conditions: ColumnElement[bool]) -> None:
    """Enqueue a release job for each recording that has an unreleased clip which meets conditions."""
    query = select(Clip.participant_id, Clip.recording_id).where(is_unreleased(), *conditions).distinct()
    for participant_id, recording_id in db.execute(query).all():
        enqueue_job(
            db,
            Task.RELEASE_CLIPS,
            priority=Priority.BACKGROUND,
            participant_id=participant_id,
            recording_id=recording_id,
        )


def discard_clip_audio(db: Session, clip: Clip) -> None:
    """Delete the clip's audio once this transaction commits."""
    if clip.object_name:
        object_store.discard_object(db, clip.object_name)
    clip.object_name = None


def select_counted_ratings(*columns: SQLColumnExpression[Any]) -> Select[*tuple[Any, ...]]:
    """Return a query for columns over the ratings of audible clips."""
    return select(*columns).join_from(Clip, Assignment).where(is_audible(), Assignment.activation.is_not(None))


def load_clip_ratings(db: Session) -> Sequence[Row[*tuple[Any, ...]]]:
    """Return a row for each rated clip, with the lists of its activation and valence ratings."""
    levels = (func.array_agg(column).label(column.key) for column in (Assignment.activation, Assignment.valence))
    query = select_counted_ratings(Clip.participant_id, Clip.object_name, Clip.ratings_wanted, *levels)
    return db.execute(query.group_by(Clip.id).order_by(Clip.id)).all()


def compute_speaker_pseudonym(participant_id: UUID) -> str:
    """Return the participant's name on a model card, which outlives their erasure."""
    return hashlib.sha256(b"speaker" + participant_id.bytes).hexdigest()[:12]
