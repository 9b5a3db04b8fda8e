"""Alert conditions from episodes in speech."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.models import Alert, AlertStatus, Recording, RecordingState, get_utc_now
from moodline.domain.history import StoredHistory
from moodline.mood.alert_kinds import AlertKind
from moodline.mood.history import ParticipantHistory
from moodline.mood.timeline import Timeline
from moodline_mood.alerts.raising import HISTORY_AGE, AlertCondition

MAX_PIPELINE_WAIT = timedelta(minutes=30)
PENDING_STATES = (RecordingState.RECEIVED, RecordingState.PREPARED, RecordingState.MEASURED)


def find_speech_conditions(
    timeline: Timeline, recordings: Sequence[Recording], new_call_ids: Collection[str] | None = None
) -> Iterator[AlertCondition]:
    """Yield a condition for each episode in timeline.

    An alert's evidence never changes, so a condition is provisional while an earlier call of recordings is still in
    the pipeline, until MAX_PIPELINE_WAIT after that call was received. If the timeline has just switched to another
    version, new_call_ids names the calls that had no score before.
    """
    received_after = get_utc_now() - MAX_PIPELINE_WAIT
    pending_starts = [
        recording.started_at
        for recording in recordings
        if recording.state in PENDING_STATES and recording.received_at > received_after
    ]
    new_starts = [recording.started_at for recording in recordings if str(recording.id) in (new_call_ids or ())]
    for episode in timeline.episodes:
        first_call = episode.calls[0]
        opening_call = episode.calls[-1]
        day_count = (opening_call.day - first_call.day).days + 1
        changes = f". The voice {'; '.join(episode.changes)}" if episode.changes else ""
        calls = [{"recording_id": call.id, "score": timeline.scores[call.id].score} for call in episode.calls]
        last_evidence = opening_call if episode.is_closed else episode.last_call
        has_new_call = any(first_call.started_at <= start <= episode.last_call.started_at for start in new_starts)
        yield AlertCondition(
            kind=AlertKind.SPEECH,
            summary=f"Speech has leaned {episode.direction} over {len(calls)} calls in {day_count} days{changes}.",
            since=first_call.started_at,
            until=episode.last_call.started_at,
            occurred_at=opening_call.started_at,
            evidence={"calls": calls, "pipeline_revision": PIPELINE_REVISION},
            direction=str(episode.direction),
            is_history=get_utc_now() - last_evidence.started_at >= HISTORY_AGE,
            is_ongoing=not episode.is_closed,
            is_from_rescoring=new_call_ids is not None and not has_new_call,
            is_provisional=any(started_at < opening_call.started_at for started_at in pending_starts),
        )


def list_unverifiable_alerts(db: Session, history: StoredHistory) -> list[Alert]:
    """Return the speech alerts that the timeline cannot refute, because calls behind them could not be rescored.

    Those are the calls of an alert's evidence and, for an alert from an earlier revision, those of its baseline.
    """
    unrescored = [
        recording
        for recording in set(history.recordings) - set(history.recordings_with_emotion)
        if recording.state is RecordingState.SCORED and not recording.excluded
    ]
    if not unrescored:
        return []
    unrescored_ids = {str(recording.id) for recording in unrescored}
    first_start = min(recording.started_at for recording in unrescored)
    query = select(Alert).filter_by(participant_id=unrescored[0].participant_id, kind=AlertKind.SPEECH)
    return [
        alert
        for alert in db.scalars(query.where(Alert.status.not_in([AlertStatus.CLEARED, AlertStatus.DISMISSED])))
        if any(call["recording_id"] in unrescored_ids for call in alert.evidence.get("calls", ()))
        or (alert.evidence.get("pipeline_revision", 1) < PIPELINE_REVISION and first_start <= alert.since)
    ]


def mark_alerted_calls(history: ParticipantHistory, alerts: Sequence[Alert]) -> ParticipantHistory:
    """Return history with the calls in the periods of alerts marked, so that no moving baseline is built from them."""
    calls = [
        replace(call, is_in_known_episode=True)
        if any(alert.since <= call.started_at <= alert.until for alert in alerts)
        else call
        for call in history.calls
    ]
    return replace(history, calls=calls)
