"""Assigns clips to inspectors and raters, two at a time, so that the next one loads while one is being judged."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Assignment, AssignmentPurpose, Clip, Verdict, get_utc_now
from moodline.domain.clips import is_audible
from moodline_records.auth.principal import Principal

PREFETCH_COUNT = 2
WARM_UP_COUNT = 3
ASSIGNMENT_LIFETIME = timedelta(hours=1)
EXPECTED_ANSWERS = {
    AssignmentPurpose.INSPECT: "a verdict alone",
    AssignmentPurpose.RATE: "activation and valence alone",
    AssignmentPurpose.WARM_UP: "an empty answer",
}


def fill_queue(db: Session, principal: Principal, purpose: AssignmentPurpose) -> Sequence[Assignment]:
    """Return the principal's next assignments for purpose (INSPECT or RATE), after releasing expired ones."""
    acquire_advisory_lock(db, "assignments")
    is_expired = Assignment.assigned_at < get_utc_now() - ASSIGNMENT_LIFETIME
    is_inaudible = ~exists().where(Clip.id == Assignment.clip_id, is_audible())
    db.execute(delete(Assignment).where(Assignment.done_at.is_(None), is_expired | is_inaudible))
    is_inspection = purpose is AssignmentPurpose.INSPECT
    purposes = [purpose] if is_inspection else [AssignmentPurpose.WARM_UP, purpose]
    query = select(Assignment).filter_by(account_id=principal.account.id).where(Assignment.purpose.in_(purposes))
    while True:
        pending = db.scalars(query.where(Assignment.done_at.is_(None)).order_by(Assignment.position)).all()
        if len(pending) >= PREFETCH_COUNT:
            return pending[:PREFETCH_COUNT]
        latest = db.scalar(query.order_by(Assignment.position.desc()).limit(1))
        was_assigned = _assign_inspection(db, principal) if is_inspection else _assign_rating(db, principal, latest)
        if not was_assigned:
            return pending


def _assign_clips(
    db: Session, principal: Principal, purpose: AssignmentPurpose, count: int, *conditions: ColumnElement[bool]
) -> bool:
    clips = db.scalars(select(Clip).where(is_audible(), *conditions).order_by(func.random()).limit(count)).all()
    for clip in clips:
        db.add(
            Assignment(
                purpose=purpose, clip_id=clip.id, participant_id=clip.participant_id, account_id=principal.account.id
            )
        )
    return bool(clips)


def _assign_inspection(db: Session, principal: Principal) -> bool:
    is_unassigned = ~exists().where(Assignment.clip_id == Clip.id)
    return _assign_clips(db, principal, AssignmentPurpose.INSPECT, 1, Clip.verdict.is_(None), is_unassigned)


def _assign_rating(db: Session, principal: Principal, latest: Assignment | None) -> bool:
    """Assign a clip of the latest speaker, or else of a random one.

    Add warm-ups if the speaker is new, or after a break.
    """
    is_rating = (Assignment.clip_id == Clip.id, Assignment.purpose == AssignmentPurpose.RATE)
    is_accepted = Clip.verdict == Verdict.ACCEPTED
    needs_rating = (
        is_accepted,
        select(func.count()).where(*is_rating).scalar_subquery() < Clip.ratings_wanted,
        ~exists().where(*is_rating, Assignment.account_id == principal.account.id),
    )
    speakers = select(Clip.participant_id).where(is_audible(), *needs_rating)
    speaker_id = db.scalar(speakers.where(Clip.participant_id == latest.participant_id).limit(1)) if latest else None
    if not (latest and speaker_id and latest.assigned_at > get_utc_now() - ASSIGNMENT_LIFETIME):
        speaker_id = speaker_id or db.scalar(speakers.group_by(Clip.participant_id).order_by(func.random()).limit(1))
        _assign_clips(
            db, principal, AssignmentPurpose.WARM_UP, WARM_UP_COUNT, Clip.participant_id == speaker_id, is_accepted
        )
    return _assign_clips(db, principal, AssignmentPurpose.RATE, 1, Clip.participant_id == speaker_id, *needs_rating)
