"""Switches a participant to the active emotion model and the current pipeline, once their calls are analysed again."""

from uuid import UUID

from sqlalchemy import and_, exists, select, update
from sqlalchemy.orm import Session

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.models import Job, MoodScore, Recording, ShownModel, Task
from moodline.db.models.jobs import STAGES
from moodline.domain.model_registry import get_active_version
from moodline.domain.reanalysis import build_outdated_filter
from moodline.infra.jobs.scheduling import MAX_ATTEMPTS, MAX_PRIORITY_OFFSET, Priority, enqueue_job


def update_shown_model(db: Session, participant_id: UUID) -> bool:
    """Enqueue the participant's outdated calls or, if there are none, switch. Return whether the timeline switched."""
    active_version = get_active_version(db)
    shown = db.get(ShownModel, participant_id)
    if shown is None:
        shown = ShownModel(participant_id=participant_id, model_version=active_version, revision=PIPELINE_REVISION)
        db.add(shown)
    job_attempts = select(Job.attempts).where(Job.recording_id == Recording.id, Job.task.in_(STAGES)).limit(1)
    query = select(Recording.id, job_attempts.scalar_subquery())
    outdated_rows = db.execute(
        query.where(Recording.participant_id == participant_id, build_outdated_filter(active_version))
    ).all()
    for recording_id, attempts in outdated_rows:
        if attempts is None:
            enqueue_job(
                db, Task.PREPARE, priority=Priority.BACKGROUND, participant_id=participant_id, recording_id=recording_id
            )
    is_new_revision = shown.revision != PIPELINE_REVISION
    # An earlier revision cannot score new calls, so a call that keeps failing must not hold the switch back.
    if any(not is_new_revision or (attempts or 0) <= MAX_ATTEMPTS for _, attempts in outdated_rows):
        return False
    has_switched = is_new_revision or shown.model_version != active_version
    if is_new_revision:
        _freeze_shown_scores(db, shown)
    shown.model_version = active_version
    shown.revision = PIPELINE_REVISION
    return has_switched


def _freeze_shown_scores(db: Session, shown: ShownModel) -> None:
    """Keep the shown scores on the timeline. `store_scores` then replaces those of the calls that have new results."""
    is_own_call = exists().where(
        and_(Recording.id == MoodScore.recording_id, Recording.participant_id == shown.participant_id)
    )
    current_scores = update(MoodScore).filter_by(
        model_version=shown.model_version, revision=shown.revision, superseded_at=None
    )
    db.execute(current_scores.where(is_own_call).values(is_frozen=True))


def expedite_reanalysis(db: Session, participant_id: UUID) -> None:
    """Move the participant's reanalysis ahead of everyone else's, because a new call of theirs waits for it."""
    background_jobs = select(Job.id).where(
        Job.participant_id == participant_id, Job.task.in_(STAGES), Job.priority >= Priority.BACKGROUND
    )
    db.execute(
        update(Job)
        .where(Job.id.in_(background_jobs.with_for_update(skip_locked=True)))
        .values(priority=Priority.NEW + MAX_PRIORITY_OFFSET)
    )
