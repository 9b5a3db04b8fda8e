"""Finds what stops a participant's speech or ratings from being monitored, other than a lack of calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain
from uuid import UUID

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session, aliased

from moodline.db.models import Consent, Job, MoodScore, Recording, RecordingState, ShownModel, Task, get_utc_now
from moodline.db.models.jobs import STAGES
from moodline.db.models.recordings import STATES_WITH_EMOTION
from moodline.domain.consent import SCOPES
from moodline.domain.model_registry import build_shown_score_filter
from moodline.domain.time_zones import load_time_zones
from moodline.infra.jobs.scheduling import Priority

MAX_JOB_WAIT = timedelta(minutes=30)
NEW_BASELINE_MESSAGE = (
    "Building a new baseline. The analysis was upgraded, and their earlier calls could not be analysed again."
)
SCOPE_LABELS = {SCOPES[kind]: f"{kind} calls" for kind in SCOPES}


@dataclass
class MonitoringGaps:
    """What prevents or limits the monitoring of one participant."""

    causes: list[str] = field(default_factory=list)
    """Why the participant is not being monitored."""
    limitations: list[str] = field(default_factory=list)
    """What narrows the monitoring of a participant who still is."""


def find_monitoring_gaps(db: Session, participant_ids: Sequence[UUID]) -> dict[UUID, MonitoringGaps]:
    """Return each participant's gaps, as sentences for clinicians."""
    gaps = {participant_id: MonitoringGaps() for participant_id in participant_ids}
    for participant_id, sentence, has_later_call in _find_withdrawals(db, participant_ids):
        (gaps[participant_id].limitations if has_later_call else gaps[participant_id].causes).append(sentence)
    finders = (_find_job_faults, _find_failed_calls, _find_new_baselines)
    for participant_id, sentence in chain.from_iterable(find_causes(db, participant_ids) for find_causes in finders):
        if sentence not in gaps[participant_id].causes:
            gaps[participant_id].causes.append(sentence)
    return gaps


def _find_withdrawals(db: Session, participant_ids: Sequence[UUID]) -> Iterator[tuple[UUID, str, bool]]:
    """Yield each withdrawn call scope, and whether calls under the other scope have been made since."""
    query = select(Consent).where(Consent.participant_id.in_(participant_ids), Consent.scope.in_(SCOPE_LABELS))
    latest_periods: dict[UUID, dict[str, Consent]] = defaultdict(dict)
    for consent in db.scalars(query.order_by(Consent.granted_at)):
        latest_periods[consent.participant_id][consent.scope] = consent
    for participant_id, periods in latest_periods.items():
        has_consent = any(consent.withdrawn_at is None for consent in periods.values())
        for consent in periods.values():
            if consent.withdrawn_at is None:
                continue
            later_calls = exists().where(
                Recording.participant_id == participant_id,
                Recording.started_at > consent.withdrawn_at,
                Recording.state == RecordingState.SCORED,
            )
            local_time = consent.withdrawn_at.astimezone(load_time_zones(db, [participant_id])[participant_id])
            sentence = f"Consent to record {SCOPE_LABELS[consent.scope]} was withdrawn on {local_time:%-d %b %Y}."
            yield participant_id, sentence, has_consent and bool(db.scalar(select(later_calls)))


def _find_job_faults(db: Session, participant_ids: Sequence[UUID]) -> Iterator[tuple[UUID, str]]:
    # An attempt that killed its process leaves no last_error, but the next one is counted.
    has_failed = Job.last_error.is_not(None) | (Job.attempts > 1)
    is_late = (Job.priority < Priority.BACKGROUND) & (
        func.coalesce(Job.first_due_at, Job.due_at) < get_utc_now() - MAX_JOB_WAIT
    )
    query = select(Job.participant_id, Job.task, has_failed, Recording.state.in_(STATES_WITH_EMOTION))
    query = query.outerjoin(Recording, Recording.id == Job.recording_id).where(
        Job.participant_id.in_(participant_ids),
        Job.task.in_([*STAGES, Task.SCORE_MOOD, Task.CHECK_RATINGS]),
        has_failed | is_late,
    )
    for participant_id, task, is_failing, is_rescoring in db.execute(query.distinct()):
        assert participant_id
        activity = "Scoring their calls again" if is_rescoring else "Scoring their calls"
        activity = "Checking their ratings for alerts" if task is Task.CHECK_RATINGS else activity
        fault = "is failing and is being retried" if is_failing else "has been waiting for over 30 minutes"
        yield participant_id, f"{activity} {fault}."


def _find_failed_calls(db: Session, participant_ids: Sequence[UUID]) -> Iterator[tuple[UUID, str]]:
    later_recording = aliased(Recording)
    has_later_score = exists().where(
        later_recording.participant_id == Recording.participant_id,
        later_recording.started_at > Recording.started_at,
        later_recording.state == RecordingState.SCORED,
    )
    query = select(Recording.participant_id).where(
        Recording.participant_id.in_(participant_ids), Recording.state == RecordingState.FAILED, ~has_later_score
    )
    for participant_id in db.scalars(query.distinct()):
        yield participant_id, "Scoring failed on their latest call. It can be run again under Calls."


def _find_new_baselines(db: Session, participant_ids: Sequence[UUID]) -> Iterator[tuple[UUID, str]]:
    """Yield the participants whose only mood scores are from before an upgrade."""
    scores = exists().where(
        Recording.participant_id == ShownModel.participant_id,
        MoodScore.recording_id == Recording.id,
        MoodScore.point["score"].as_float().is_not(None),
        build_shown_score_filter(),
    )
    query = select(ShownModel.participant_id).where(
        ShownModel.participant_id.in_(participant_ids),
        scores.where(MoodScore.is_frozen),
        ~scores.where(~MoodScore.is_frozen),
    )
    for participant_id in db.scalars(query):
        yield participant_id, NEW_BASELINE_MESSAGE
