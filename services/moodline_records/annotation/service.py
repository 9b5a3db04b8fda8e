"""Selects clips, serves them to listeners, records their answers, and starts trainings."""

import io
from contextlib import suppress
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from moodline.db.models import (
    Assignment,
    AssignmentPurpose,
    Clip,
    EmotionTraining,
    Participant,
    Scope,
    Task,
    TrainingState,
    Verdict,
    get_utc_now,
)
from moodline.domain.clips import discard_clip_audio, is_audible
from moodline.domain.consent import has_current_consent
from moodline.domain.revocation_log import schedule_log_entry
from moodline.emotion.training.registry import parse_grid_points
from moodline.encryption import decrypt_stream
from moodline.infra.crypto.identities import load_identities
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.infra.storage import object_store
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline_records.annotation.assignments import ASSIGNMENT_LIFETIME, EXPECTED_ANSWERS, fill_queue
from moodline_records.annotation.schemas import (
    AssignmentAnswer,
    AssignmentOut,
    AssignmentQueue,
    SelectionCreate,
    SelectionOut,
    TrainingCreate,
    TrainingOut,
)
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.models import service as models_service
from moodline_records.web.pagination import Page, Pager


def select_clips(db: Session, body: SelectionCreate) -> SelectionOut:
    """Enqueue a clip selection for each participant who consents to annotation."""
    participant_ids = db.scalars(select(Participant.id).where(has_current_consent(Scope.ANNOTATION))).all()
    for participant_id in participant_ids:
        enqueue_job(
            db, Task.SELECT_CLIPS, priority=Priority.BACKGROUND, participant_id=participant_id, inputs=body.model_dump()
        )
    get_audit_scope(db).add_participants(participant_ids)
    return SelectionOut(participants=len(participant_ids))


def count_finished_assignments(db: Session, principal: Principal, purpose: AssignmentPurpose) -> int:
    """Return how many assignments of purpose the principal has answered."""
    query = select(func.count(Assignment.done_at)).filter_by(account_id=principal.account.id, purpose=purpose)
    return db.execute(query).scalar_one()


def get_queue(db: Session, principal: Principal, purpose: AssignmentPurpose) -> AssignmentQueue:
    """Return the principal's next assignments for purpose, assigning more if needed."""
    items = [AssignmentOut.model_validate(assignment) for assignment in fill_queue(db, principal, purpose)]
    return AssignmentQueue(items=items, done=count_finished_assignments(db, principal, purpose))


def _lock_assignment(db: Session, principal: Principal, assignment_id: UUID) -> tuple[Assignment, Clip]:
    query = select(Assignment, Clip).join(Clip)
    query = query.where(
        Assignment.id == assignment_id,
        Assignment.account_id == principal.account.id,
        Assignment.assigned_at > get_utc_now() - ASSIGNMENT_LIFETIME,
        is_audible(),
    )
    row = db.execute(query.with_for_update()).first()
    if row is None:
        raise build_not_found_error("assignment")
    assignment, clip = row
    scope = get_audit_scope(db)
    scope.participant_id = clip.participant_id
    scope.object_id = clip.id
    return assignment, clip


def get_assigned_clip(db: Session, principal: Principal, assignment_id: UUID) -> Clip:
    """Return the clip of the principal's assignment. Raise ApiError if that has expired or been answered."""
    assignment, clip = _lock_assignment(db, principal, assignment_id)
    if assignment.done_at:
        raise ApiError(409, "conflict", "You have finished with this clip.")
    return clip


def read_clip_audio(db: Session, principal: Principal, assignment_id: UUID) -> bytes:
    """Return the WAV file of the principal's assignment."""
    clip = get_assigned_clip(db, principal, assignment_id)
    ciphertext = io.BytesIO(b"".join(object_store.read_object(str(clip.object_name))))
    wav_file = io.BytesIO()
    if not decrypt_stream(ciphertext, wav_file, *load_identities("annotation")):
        raise ApiError(409, "conflict", "The stored clip is damaged. Reject it.")
    return wav_file.getvalue()


def _check_answer(assignment: Assignment, clip: Clip, answer: AssignmentAnswer) -> None:
    if assignment.done_at and (answer.activation, answer.valence) != (assignment.activation, assignment.valence):
        raise ApiError(409, "conflict", "You have rated this clip already.")
    if assignment.done_at and answer.verdict not in (None, clip.verdict):
        raise ApiError(409, "conflict", "You have judged this clip already.")
    needs_verdict = assignment.purpose is AssignmentPurpose.INSPECT
    needs_rating = assignment.purpose is AssignmentPurpose.RATE
    if bool(answer.verdict) != needs_verdict or bool(answer.activation) != needs_rating:
        raise ApiError(422, "invalid", f"This assignment takes {EXPECTED_ANSWERS[assignment.purpose]}.")


def record_answer(db: Session, principal: Principal, assignment_id: UUID, answer: AssignmentAnswer) -> None:
    """Store the answer to an assignment, and delete the clip's audio if the answer rejects it."""
    assignment, clip = _lock_assignment(db, principal, assignment_id)
    if answer.verdict is not Verdict.IDENTIFYING:  # any listener may report that, at any time
        _check_answer(assignment, clip, answer)
    assignment.done_at = get_utc_now()
    assignment.activation = answer.activation
    assignment.valence = answer.valence
    clip.verdict = answer.verdict or clip.verdict
    if answer.verdict and answer.verdict is not Verdict.ACCEPTED:
        with suppress(object_store.StoreUnavailableError):  # discard_clip_audio enqueues a job that retries
            object_store.remove_object(str(clip.object_name))
        discard_clip_audio(db, clip)
    if answer.verdict is Verdict.IDENTIFYING:
        schedule_log_entry(db, clip.id)


def start_training(db: Session, principal: Principal, body: TrainingCreate) -> TrainingOut:
    """Validate body, and enqueue its training or comparison."""
    parse_grid_points([body.system], body.grid)
    if body.model_version:
        models_service.get_model(db, body.model_version)
    training = EmotionTraining(
        requested_by=principal.account.id, request=body.model_dump(), state=TrainingState.TRAINING
    )
    db.add(training)
    db.flush()
    enqueue_job(db, Task.TRAIN_EMOTION, priority=Priority.BACKGROUND, inputs={"training": str(training.id)})
    get_audit_scope(db).object_id = training.id
    return TrainingOut.model_validate(training)


def list_trainings(db: Session, pager: Pager) -> Page[TrainingOut]:
    """Return a page of trainings, in the order in which they were requested."""
    keys = [EmotionTraining.requested_at, EmotionTraining.id]
    return pager.fetch_page(db, select(EmotionTraining), keys, TrainingOut.model_validate)


def get_training(db: Session, training_id: UUID) -> TrainingOut:
    """Return a training, or raise ApiError 404."""
    training = db.get(EmotionTraining, training_id)
    if training is None:
        raise build_not_found_error("training")
    return TrainingOut.model_validate(training)
