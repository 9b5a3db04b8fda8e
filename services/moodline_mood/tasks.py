"""The mood service's job handlers and entry point."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy.orm import Session

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.engine import acquire_advisory_lock, open_transaction
from moodline.db.models import Job, Participant, RecordingState, ShownModel, Task
from moodline.domain.history import StoredHistory, load_history
from moodline.domain.switches import are_speech_alerts_shown
from moodline.infra.jobs.scheduling import delete_duplicate_jobs, enqueue_job, schedule_periodic_job
from moodline.infra.jobs.worker import run_worker
from moodline.mood.alert_kinds import AlertKind
from moodline.mood.timeline import ScoreReason, Timeline, build_timeline
from moodline.settings import get_settings
from moodline_mood.alerts.device_monitor import check_devices
from moodline_mood.alerts.reconciliation import reconcile_alerts
from moodline_mood.alerts.speech import find_speech_conditions, list_unverifiable_alerts, mark_alerted_calls
from moodline_mood.alerts.uploads import find_upload_conditions
from moodline_mood.alerts.worker import start_alert_worker
from moodline_mood.clip_selection import select_clips
from moodline_mood.rescoring import expedite_reanalysis, update_shown_model
from moodline_mood.scores import store_pairs, store_scores
from moodline_mood.training import train_mood_model

RECHECK_DELAY = timedelta(minutes=1)


def score_mood(db: Session, job: Job) -> None:
    """Recompute the participant's timeline, and reconcile their speech and upload alerts with it."""
    acquire_advisory_lock(db, "timeline", job.participant_id)
    delete_duplicate_jobs(db, job)
    participant = db.get_one(Participant, job.participant_id)
    has_switched = update_shown_model(db, participant.id)
    shown = db.get_one(ShownModel, participant.id)
    history = load_history(db, participant, shown.model_version)
    new_call_ids = [str(recording.id) for recording in history.recordings if recording.state is RecordingState.ANALYSED]
    poor_call_ids: set[str] = set()
    if shown.revision == PIPELINE_REVISION:
        timeline = _update_timeline(db, shown, history, new_call_ids if has_switched else None)
        poor_call_ids = {id for id, score in timeline.scores.items() if score.reason == ScoreReason.POOR_CONDITIONS}
    elif new_call_ids:
        # An earlier revision's scores and speech alerts stay as they are, and new calls wait for the switch.
        expedite_reanalysis(db, participant.id)
        _schedule_recheck(db, participant.id)
    upload_conditions = find_upload_conditions(db, participant.id, history.recordings, poor_call_ids)
    reconcile_alerts(db, participant.id, [AlertKind.BAD_UPLOADS], upload_conditions)
    # Last, because it locks the assessments, and so blocks a correction until this transaction ends.
    store_pairs(history)


def _update_timeline(
    db: Session, shown: ShownModel, history: StoredHistory, new_call_ids: list[str] | None
) -> Timeline:
    """Store the scores and speech alerts, and return them. new_call_ids is that of `find_speech_conditions`."""
    kept_alerts = list_unverifiable_alerts(db, history)
    timeline = build_timeline(mark_alerted_calls(history.participant_history, kept_alerts), get_settings().label_rule)
    store_scores(db, shown.participant_id, shown.model_version, history, timeline)
    withheld_conditions = reconcile_alerts(
        db,
        shown.participant_id,
        [AlertKind.SPEECH],
        find_speech_conditions(timeline, history.recordings, new_call_ids),
        is_shadow=not are_speech_alerts_shown(db),
        kept_alerts=kept_alerts,
    )
    if withheld_conditions:
        _schedule_recheck(db, shown.participant_id)
    return timeline


def _schedule_recheck(db: Session, participant_id: UUID) -> None:
    """Score again later, in case a pending call never ends. If it does, its own run deletes this job as a duplicate."""
    enqueue_job(db, Task.SCORE_MOOD, delay=RECHECK_DELAY, participant_id=participant_id)


HANDLERS = {
    Task.SCORE_MOOD: score_mood,
    Task.SELECT_CLIPS: select_clips,
    Task.CHECK_DEVICES: check_devices,
}
TRAINING_HANDLERS = {Task.TRAIN_MOOD: train_mood_model}


def main() -> None:
    """Start the alert process, then run the mood worker."""
    start_alert_worker()
    with open_transaction() as db:
        schedule_periodic_job(db, Task.CHECK_DEVICES)
    run_worker("mood", HANDLERS, TRAINING_HANDLERS)
