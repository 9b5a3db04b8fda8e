"""Trains and validates a mood model on the participants who consented to research."""

from dataclasses import replace

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from moodline.db.engine import open_transaction
from moodline.db.models import (
    Job,
    Measurement,
    Participant,
    Recording,
    RecordingState,
    Scope,
    Task,
    TrainedMoodModel,
    TrainingState,
)
from moodline.domain.consent import has_current_consent
from moodline.domain.device_models import load_device_model_labels
from moodline.domain.history import load_history
from moodline.domain.model_registry import get_active_version
from moodline.domain.reanalysis import list_outdated_timelines
from moodline.infra.jobs.runner import Handler
from moodline.infra.jobs.scheduling import Priority, enqueue_job, reschedule_job
from moodline.mood.history import CallKind, ParticipantHistory
from moodline.operations.erasure import lock_training_results
from moodline.settings import get_settings

MAX_ATTEMPTS = 3
RHYTHM_SCHEDULED = "asked"  # a key of Job.inputs, which stored jobs hold


def train_mood_model(job: Job) -> Handler:
    """Train the model that job.inputs names, and return the handler that stores it."""
    if job.attempts > MAX_ATTEMPTS:
        return _store_failure
    with open_transaction() as db:
        has_published_systems = _get_model_row(db, job).published_systems
        if has_published_systems and RHYTHM_SCHEDULED not in (job.inputs or {}):
            return _schedule_published_rhythm
        cohort = _load_cohort(db)
        version = get_active_version(db)
        is_measuring = db.scalar(select(exists().where(Job.task == Task.PUBLISHED_RHYTHM)))
        outdated_ids = {shown.participant_id for shown in list_outdated_timelines(db)}
        if is_measuring or any(participant.id in outdated_ids for participant in cohort):
            return reschedule_job
        labels = load_device_model_labels(db)
        histories = [
            _pseudonymize_history(load_history(db, participant, version).participant_history, number, labels)
            for number, participant in enumerate(cohort, 1)
        ]
    # Imported here, because no other job of this service needs the signal libraries or matplotlib.
    from moodline.mood.published.systems import SYSTEMS
    from moodline.mood.report.data import compute_report_data
    from moodline.mood.report.page import render_report
    from moodline.runtime import limit_to_one_thread

    label_rule = get_settings().label_rule
    with limit_to_one_thread():
        model, figures = compute_report_data(histories, label_rule, SYSTEMS if has_published_systems else ())
    is_synthetic = any(participant.synthetic for participant in cohort)
    source = "SYNTHETIC participants" if is_synthetic else "Participants who consented to research"
    report = render_report(figures, source, version)
    participant_ids = [participant.id for participant in cohort]

    def store_model(db: Session, job: Job) -> None:
        lock_training_results(db)
        consenting_ids = db.scalars(select(Participant.id).where(has_current_consent(Scope.RESEARCH)))
        if set(participant_ids) - set(consenting_ids):  # withdrawn or erased during training
            reschedule_job(db, job)
            return
        row = _get_model_row(db, job)
        row.state = TrainingState.TRAINED
        row.emotion_model_version = version
        row.label_rule = label_rule
        row.participant_ids = participant_ids
        row.parameters = model.to_dict()
        row.results = figures["default"]
        row.report = report

    return store_model


def _get_model_row(db: Session, job: Job) -> TrainedMoodModel:
    return db.get_one(TrainedMoodModel, (job.inputs or {})["model"])


def _store_failure(db: Session, job: Job) -> None:
    _get_model_row(db, job).state = TrainingState.FAILED


def _pseudonymize_history(
    history: ParticipantHistory, number: int, device_model_labels: dict[str, str]
) -> ParticipantHistory:
    calls = [replace(call, device_model=device_model_labels.get(call.device_model, "")) for call in history.calls]
    return replace(history, code=f"Person {number}", calls=calls)


def _load_cohort(db: Session) -> list[Participant]:
    """Return the participants with research consent; the synthetic ones only if no real one exists."""
    consenting = select(Participant).where(has_current_consent(Scope.RESEARCH))
    has_real_participant = db.scalar(select(exists().where(~Participant.synthetic)))
    return list(db.scalars(consenting.where(Participant.synthetic != has_real_participant).order_by(Participant.id)))


def _schedule_published_rhythm(db: Session, job: Job) -> None:
    """Enqueue the measurements that the published systems need, and reschedule job to wait for them."""
    participant_ids = [participant.id for participant in _load_cohort(db)]
    unmeasured = select(Recording).join(Measurement).where(Measurement.published_rhythm.is_(None))
    unmeasured = unmeasured.where(Recording.kind == CallKind.ASSESSMENT, Recording.state == RecordingState.SCORED)
    reschedule_job(db, job, inputs={RHYTHM_SCHEDULED: True})
    for recording in db.scalars(unmeasured.where(Recording.participant_id.in_(participant_ids))).all():
        enqueue_job(
            db,
            Task.PUBLISHED_RHYTHM,
            priority=Priority.BACKGROUND,
            participant_id=recording.participant_id,
            recording_id=recording.id,
        )
