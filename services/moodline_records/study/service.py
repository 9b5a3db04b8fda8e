"""Summarizes the collection of recordings, without any rating or score."""

from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import ColumnElement, Date, cast, distinct, func, select, text
from sqlalchemy.orm import Session

from moodline.db.models import Assessment, Device, Measurement, Participant, Recording, RecordingState, get_utc_now
from moodline.domain.device_models import load_device_model_labels
from moodline.domain.roles import Role
from moodline.domain.unscored_reasons import UnscoredReason
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.recordings.schemas import RecordingOut
from moodline_records.study.schemas import DeviceModelQuality, FailedUpload, StudySummary, WeekCoverage
from moodline_records.web.pagination import Page, Pager


def summarize_study(db: Session, principal: Principal, week_count: int) -> StudySummary:
    """Return quality and coverage over the last week_count weeks. Only a coordinator sees rare device model names."""
    today = get_utc_now().date()
    mondays = [today - timedelta(today.weekday() + 7 * weeks_ago) for weeks_ago in range(week_count)]
    db.execute(text("SET LOCAL work_mem = '64MB'; SET LOCAL jit = off"))
    quality = _summarize_quality(db, mondays[-1])
    if Role.COORDINATOR not in principal.roles:
        labels = load_device_model_labels(db)
        relabelled = [row.model_copy(update={"model": labels.get(row.model, "")}) for row in quality]
        quality = sorted(relabelled, key=lambda row: row.model)
    return StudySummary(phone_models=quality, weeks=_summarize_coverage(db, mondays))


def list_failed_uploads(db: Session, principal: Principal, pager: Pager) -> Page[FailedUpload]:
    """Return a page of the visible recordings that ended without a score, except those with no speech."""
    query = select(Recording, Participant.code).join(Participant)
    query = query.where(
        principal.visible_participants,
        Recording.reason != UnscoredReason.NO_SPEECH,
        Recording.state.in_([RecordingState.FAILED, RecordingState.UNSCORED]),
    )
    page = pager.fetch_page(db, query, [Recording.received_at, Recording.id], _build_failed_upload)
    get_audit_scope(db).add_participants({item.participant_id for item in page.items})
    return page


def _build_failed_upload(recording: Recording, participant_code: str) -> FailedUpload:
    owner = {"participant_id": recording.participant_id, "participant_code": participant_code}
    return FailedUpload.model_validate(vars(RecordingOut.from_row(recording)) | owner)


def _build_period_filter(day: date) -> ColumnElement[bool]:
    return (Recording.started_at >= datetime.combine(day, time(), UTC)) & ~Recording.time_suspect


def _summarize_quality(db: Session, since: date) -> list[DeviceModelQuality]:
    means = (
        func.avg(column).label(column.key)
        for column in (Measurement.clipped_share, Measurement.rms, Measurement.snr_db)
    )
    calls = select(Device.model, func.count().label("calls"), func.count(Recording.reason).label("unscored"), *means)
    calls = calls.select_from(Recording).join(Device).outerjoin(Measurement).where(_build_period_filter(since))
    has_calls = select(Recording.id).where(Recording.device_id == Device.id, _build_period_filter(since)).exists()
    participants_query = (
        select(Device.model, func.count(distinct(Device.participant_id))).where(has_calls).group_by(Device.model)
    )
    participant_counts = dict(db.execute(participants_query).all())
    rows = db.execute(calls.group_by(Device.model).order_by(Device.model))
    return [DeviceModelQuality(participants=participant_counts.get(row.model, 0), **row._asdict()) for row in rows]


def _summarize_coverage(db: Session, mondays: list[date]) -> list[WeekCoverage]:
    week = cast(func.date_trunc("week", Recording.started_at), Date)
    is_scored = Recording.state == RecordingState.SCORED
    calls_query = select(week.label("week"), func.count().label("calls"), func.bool_or(is_scored).label("heard"))
    by_participant = (
        calls_query.where(_build_period_filter(mondays[-1])).group_by(week, Recording.participant_id).subquery()
    )
    totals = select(
        by_participant.c.week, func.sum(by_participant.c.calls), func.count().filter(by_participant.c.heard)
    ).group_by(by_participant.c.week)
    counts = {monday: {"calls": calls, "heard": heard} for monday, calls, heard in db.execute(totals)}
    rated_week = cast(func.date_trunc("week", Assessment.date), Date)
    assessments_query = select(rated_week, func.count(distinct(Assessment.participant_id))).filter_by(
        superseded_at=None
    )
    assessed_counts = dict(
        db.execute(assessments_query.where(Assessment.date >= mondays[-1]).group_by(rated_week)).all()
    )
    # An archive's calls predate the device that was enrolled to import them.
    first_call = select(func.min(Recording.started_at)).where(Recording.participant_id == Device.participant_id)
    started_at = func.least(Device.enrolled_at, first_call.where(~Recording.time_suspect).scalar_subquery())
    ended_at = func.coalesce(Device.revoked_at, func.now())
    spans = db.execute(select(Device.participant_id, cast(started_at, Date), cast(ended_at, Date))).all()

    def count_enrolled(monday: date) -> int:
        sunday = monday + timedelta(6)
        return len({participant_id for participant_id, start, end in spans if start <= sunday and end >= monday})

    return [
        WeekCoverage(
            monday=monday,
            enrolled=count_enrolled(monday),
            assessed=assessed_counts.get(monday, 0),
            **counts.get(monday, {}),
        )
        for monday in mondays
    ]
