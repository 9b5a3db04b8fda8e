"""Builds a participant's timeline from stored scores."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Select, and_, exists, func, select
from sqlalchemy.orm import Session, aliased, defer

from moodline.assessments.labels import compute_mood_label
from moodline.audio.options import PIPELINE_REVISION
from moodline.db.models import (
    Assessment,
    Device,
    Emotion,
    Measurement,
    MoodScore,
    Participant,
    Recording,
    RecordingState,
    RegisteredModel,
    ShownModel,
    get_utc_now,
)
from moodline.domain.history import list_current_assessments
from moodline.domain.model_registry import build_shown_score_filter, get_shown_version
from moodline.domain.time_zones import load_time_zones
from moodline.infra.web.errors import build_not_found_error
from moodline.mood.timeline import ScoreReason
from moodline.settings import get_settings
from moodline_records.auth.principal import Principal, get_visible_participant
from moodline_records.mood_models.service import get_report_path
from moodline_records.recordings import service as recordings_service
from moodline_records.recordings.schemas import RecordingOut
from moodline_records.timeline.chart import Axis, Chart
from moodline_records.timeline.schemas import REASON_MESSAGES, PairedAssessment, TimelineEntry, TimelinePage
from moodline_records.web.pagination import Pager

MIN_CHART_PERIOD = timedelta(days=28)
MAX_CHART_CALLS = 5000


@dataclass(frozen=True)
class TimelineOverview:
    """What the timeline page draws."""

    chart: Chart
    has_earlier_calls: bool
    assessments: list[Assessment]
    rating_axis: Axis
    device_models: dict[UUID, str]
    model: RegisteredModel


@dataclass(frozen=True)
class CallDetails:
    """What the page of one call shows."""

    call: TimelineEntry
    recording: RecordingOut
    quality: Measurement | None
    device: Device


def get_timeline(
    db: Session,
    principal: Principal,
    participant_id: UUID,
    pager: Pager,
    since: date | None = None,
    model_version: str | None = None,
    pipeline_revision: int | None = None,
) -> TimelinePage:
    """Return a page of the participant's calls from the local date `since`, with shown or earlier scores."""
    participant = get_visible_participant(db, principal, participant_id)
    if model_version and not db.get(RegisteredModel, model_version):
        raise build_not_found_error("model")
    shown_version = get_shown_version(db, participant_id)
    version = model_version or shown_version
    is_shown = version == shown_version and pipeline_revision is None
    query = select_timeline_rows(participant, None if is_shown else model_version, pipeline_revision)
    if since:
        zone = ZoneInfo(participant.time_zone or "UTC")
        query = query.where(Recording.started_at >= datetime.combine(since, time(), zone))
    page = pager.fetch_page(db, query, [Recording.started_at, Recording.id], partial(build_entry, participant))
    return TimelinePage(items=page.items, next=page.next, model_version=version, synthetic=participant.synthetic)


def build_overview(db: Session, principal: Principal, participant_id: UUID, period: timedelta) -> TimelineOverview:
    """Return the chart of the last `period`, shortened to the participant's data and to MAX_CHART_CALLS calls."""
    participant = get_visible_participant(db, principal, participant_id)
    version = get_shown_version(db, participant_id)
    now = get_utc_now()
    start = now - period
    calls = _load_entries(db, participant, Recording.started_at >= start, ~Recording.time_suspect)
    if len(calls) == MAX_CHART_CALLS:
        start = calls[0].started_at
    assessments = [row for row in list_current_assessments(db, participant_id) if row.date >= start.date()]
    first_days = [call.started_at.date() for call in calls[:1]] + [row.date for row in assessments[:1]]
    is_earlier_call = exists().where(Recording.participant_id == participant_id, Recording.started_at < start)
    has_earlier_calls = bool(db.scalar(select(is_earlier_call)))
    if first_days and not has_earlier_calls:  # the time before the first data is not a gap
        data_period = now.date() - min(first_days) + timedelta(days=2)
        start = max(start, now - max(MIN_CHART_PERIOD, data_period))
    totals = [total or 0 for row in assessments for total in (row.hamd, row.ymrs)]
    devices = db.execute(select(Device.id, Device.model).filter_by(participant_id=participant_id))
    return TimelineOverview(
        chart=Chart(start, now + timedelta(hours=18), load_time_zones(db, [participant_id])[participant_id], calls),
        has_earlier_calls=has_earlier_calls,
        assessments=assessments,
        rating_axis=Axis(0, max([30, *totals]), 90),
        device_models=dict(devices.all()),
        model=db.get_one(RegisteredModel, version),
    )


def get_call_details(db: Session, principal: Principal, participant_id: UUID, recording_id: UUID) -> CallDetails:
    """Return one call's scores and quality, or raise ApiError 404."""
    participant = get_visible_participant(db, principal, participant_id)
    recording = recordings_service.get_recording(db, principal, participant_id, recording_id)
    call = _load_entries(db, participant, Recording.id == recording_id)[0]
    return CallDetails(
        call=call,
        recording=RecordingOut.from_row(recording),
        quality=db.get(Measurement, recording_id),
        device=db.get_one(Device, recording.device_id),
    )


def _load_entries(db: Session, participant: Participant, *conditions: ColumnElement[bool]) -> list[TimelineEntry]:
    query = select_timeline_rows(participant).where(*conditions)
    newest_first = db.execute(query.order_by(Recording.started_at.desc(), Recording.id.desc()).limit(MAX_CHART_CALLS))
    return [build_entry(participant, *row) for row in newest_first][::-1]


def _build_score_filter(model_version: str | None, revision: int | None) -> ColumnElement[bool]:
    """Return the condition that MoodScore is a call's shown score, or its last under model_version and revision."""
    if model_version is None and revision is None:
        return build_shown_score_filter()
    candidate = aliased(MoodScore)
    candidate_ids = select(func.max(candidate.id)).where(
        candidate.recording_id == Recording.id, candidate.superseded_at.is_(None)
    )
    if model_version is not None:
        candidate_ids = candidate_ids.where(candidate.model_version == model_version)
    if revision is not None:
        candidate_ids = candidate_ids.where(candidate.revision == revision)
    return MoodScore.id == candidate_ids.correlate(Recording).scalar_subquery()


def select_timeline_rows(
    participant: Participant, model_version: str | None = None, revision: int | None = None
) -> Select[*tuple[Any, ...]]:
    """Return a query for the arguments of `build_entry`: the shown scores, or those of model_version and revision."""
    is_scored_result = and_(
        Emotion.recording_id == Recording.id,
        Emotion.model_version == MoodScore.model_version,
        Emotion.revision == MoodScore.revision,
    )
    is_paired = and_(
        Assessment.participant_id == participant.id,
        Assessment.recording_id == Recording.id,
        Assessment.superseded_at.is_(None),
    )
    return (
        select(Recording, Emotion, MoodScore, Assessment, Measurement.prosody)
        .select_from(Recording)
        .outerjoin(ShownModel, ShownModel.participant_id == participant.id)
        .outerjoin(
            MoodScore, and_(MoodScore.recording_id == Recording.id, _build_score_filter(model_version, revision))
        )
        .outerjoin(Emotion, is_scored_result)
        .outerjoin(Measurement, Measurement.recording_id == Recording.id)
        .outerjoin(Assessment, is_paired)
        .where(Recording.participant_id == participant.id)
        .options(defer(Emotion.segments), defer(Emotion.profile))
    )


def build_entry(
    participant: Participant,
    recording: Recording,
    emotion: Emotion | None,
    score: MoodScore | None,
    assessment: Assessment | None,
    prosody: dict[str, Any] | None,
) -> TimelineEntry:
    """Return a recording's timeline entry."""
    pending_reason = ScoreReason.OTHER_MODEL if recording.state is RecordingState.SCORED else ScoreReason.PROCESSING
    values: dict[str, Any] = {"reason": recording.reason or pending_reason}
    if score and emotion:
        # An earlier revision's score is never recomputed, so an exclusion has to be applied here.
        is_excluded = recording.excluded and score.revision != PIPELINE_REVISION
        point = {"reason": ScoreReason.EXCLUDED} if is_excluded else score.point
        values = {
            **point,
            "model_version": score.model_version,
            "label_rule": score.label_rule,
            "pipeline_version": emotion.pipeline_version,
        }
        values |= {"activation": emotion.activation, "valence": emotion.valence}
        values["report"] = get_report_path(values["mood_model_id"]) if "mood_model_id" in values else None
    return TimelineEntry(
        recording_id=recording.id,
        started_at=recording.get_local_start(participant.time_zone),
        kind=recording.kind,
        device_id=recording.device_id,
        message=recording.message or REASON_MESSAGES.get(values["reason"]),
        assessment=_build_paired_assessment(assessment, score) if assessment else None,
        prosody=prosody,
        **values,
    )


def _build_paired_assessment(assessment: Assessment, score: MoodScore | None) -> PairedAssessment:
    label = compute_mood_label(
        assessment.hamd, assessment.ymrs, score.label_rule if score else get_settings().label_rule
    )
    return PairedAssessment.model_validate(vars(assessment) | {"label": label})
