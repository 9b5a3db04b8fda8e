"""Lists, corrects and retries recordings."""

from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from moodline.db.models import Emotion, Measurement, MoodScore, Recording, RecordingState, Task
from moodline.domain.consent import is_recording_consented
from moodline.domain.model_registry import get_shown_version
from moodline.infra.jobs.scheduling import enqueue_job, get_fair_priority
from moodline.infra.web.errors import ApiError
from moodline_records.auth.principal import Principal, get_visible_participant, get_visible_row
from moodline_records.recordings.schemas import AnalysisOut, RecordingChange, RecordingOut
from moodline_records.web.pagination import Page, Pager


def list_recordings(
    db: Session, principal: Principal, participant_id: UUID, pager: Pager, state: RecordingState | None = None
) -> Page[RecordingOut]:
    """Return a page of the participant's recordings in state, or in any, by start time."""
    get_visible_participant(db, principal, participant_id)
    query = select(Recording).filter_by(participant_id=participant_id)
    if state:
        query = query.filter_by(state=state)
    return pager.fetch_page(db, query, [Recording.started_at, Recording.id], RecordingOut.from_row)


def get_recording(db: Session, principal: Principal, participant_id: UUID, recording_id: UUID) -> Recording:
    """Return a recording of a visible participant, or raise ApiError 404."""
    return get_visible_row(db, principal, participant_id, Recording, recording_id)


def correct_recording(
    db: Session, principal: Principal, participant_id: UUID, recording_id: UUID, body: RecordingChange
) -> RecordingOut:
    """Apply body, and enqueue a rescoring. Raise ApiError 403 if consent does not cover the new kind."""
    recording = get_recording(db, principal, participant_id, recording_id)
    if body.kind and not is_recording_consented(db, recording, body.kind):
        raise ApiError(403, "no_consent", f"The participant has not consented to {body.kind} calls.")
    for name, value in body.model_dump(exclude_none=True).items():
        setattr(recording, name, value)
    enqueue_job(db, Task.SCORE_MOOD, participant_id=participant_id)
    return RecordingOut.from_row(recording)


def get_analysis(db: Session, principal: Principal, participant_id: UUID, recording_id: UUID) -> AnalysisOut:
    """Return a recording's analysis under the shown model. Raise ApiError if it is in progress or has none."""
    recording = get_recording(db, principal, participant_id, recording_id)
    if recording.state in (RecordingState.RECEIVED, RecordingState.PREPARED, RecordingState.MEASURED):
        raise ApiError(409, "not_ready", "The recording is still being analysed.", retry=True)
    measurement = db.get(Measurement, recording_id)
    if measurement is None:
        raise ApiError(404, "not_found", f"The recording has no analysis. {recording.message}")
    is_shown_model = Emotion.model_version == get_shown_version(db, participant_id)
    is_frozen = exists().where(
        MoodScore.recording_id == recording_id, MoodScore.model_version == Emotion.model_version, MoodScore.is_frozen
    )
    results = select(Emotion).where(Emotion.recording_id == recording_id, is_shown_model | is_frozen)
    emotion = db.scalar(results.order_by(is_frozen.desc(), Emotion.revision.desc()).limit(1))
    voice_values = {"prosody": measurement.prosody or {}, "conditions": measurement.conditions or {}}
    return AnalysisOut.model_validate(vars(measurement) | voice_values | (vars(emotion) if emotion else {}))


def retry_recording(db: Session, principal: Principal, participant_id: UUID, recording_id: UUID) -> RecordingOut:
    """Restart a recording's pipeline. Raise ApiError 409 unless it is unscored or failed."""
    recording = get_recording(db, principal, participant_id, recording_id)
    db.refresh(recording, with_for_update=True)
    if recording.state not in (RecordingState.UNSCORED, RecordingState.FAILED):
        raise ApiError(409, "conflict", f"The recording is {recording.state}; only unscored or failed ones run again.")
    recording.state = RecordingState.RECEIVED
    recording.reason = None
    recording.message = None
    priority = get_fair_priority(participant_id)
    enqueue_job(db, Task.PREPARE, priority=priority, participant_id=participant_id, recording_id=recording_id)
    return RecordingOut.from_row(recording)
