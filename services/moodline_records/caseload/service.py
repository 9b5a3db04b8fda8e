"""Orders a clinician's participants by how much attention they need, and gives the reasons."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from statistics import fmean
from typing import Any
from uuid import UUID

from sqlalchemy import Date, Row, and_, cast, func, select, true
from sqlalchemy.orm import Session

from moodline.db.models import (
    Alert,
    AlertStatus,
    Assessment,
    Device,
    MoodScore,
    Participant,
    Recording,
    ShownModel,
    get_utc_now,
)
from moodline.domain.alerts.paging_status import get_paging_status
from moodline.domain.model_registry import build_shown_score_filter
from moodline.domain.switches import are_speech_alerts_shown
from moodline.domain.time_zones import load_time_zones
from moodline.mood.alert_kinds import AlertKind
from moodline.settings import get_settings
from moodline_records.alerts.responses import build_alert_responses
from moodline_records.alerts.schemas import AlertOut
from moodline_records.alerts.service import count_backup_alerts
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.caseload.monitoring import MonitoringGaps, find_monitoring_gaps
from moodline_records.caseload.schemas import (
    AttentionLevel,
    Caseload,
    CaseloadEntry,
    CaseloadFilter,
    CaseloadQuery,
    DayScore,
    LastAssessment,
)
from moodline_records.participants.schemas import ParticipantOut

TREND_PERIOD = timedelta(weeks=8)
RECENT_PERIOD = timedelta(days=7)
FOLLOW_UP_PERIOD = timedelta(days=14)
DEVICE_ALERT_KINDS = (AlertKind.NO_HEARTBEAT, AlertKind.NO_CALLS, AlertKind.BAD_UPLOADS)


def list_caseload(db: Session, principal: Principal, query: CaseloadQuery) -> Caseload:
    """Return the page of the principal's participants that query selects."""
    entries = sorted(_load_entries(db, principal), key=_build_sort_key)
    matches = [
        entry for entry in entries if entry.participant.matches_search(query.search) and _is_shown(entry, query.show)
    ]
    page_end = query.after + query.limit
    items = matches[query.after : page_end]
    get_audit_scope(db).add_participants(entry.participant.id for entry in items)
    return Caseload(
        items=items,
        next=str(page_end) if len(matches) > page_end else None,
        counts=dict.fromkeys(AttentionLevel, 0) | Counter(entry.standing for entry in entries),
        speech_alerts_shown=are_speech_alerts_shown(db),
        paging_problems=get_paging_status(db).problems,
        backup_alert_count=count_backup_alerts(db, principal),
    )


def _build_sort_key(entry: CaseloadEntry) -> tuple[int, int, float, str]:
    alert_count = sum(alert.kind not in DEVICE_ALERT_KINDS for alert in entry.alerts)
    level_index = list(AttentionLevel).index(entry.standing)
    return level_index, -alert_count, -abs(entry.recent_score or 0), entry.participant.code


def _is_shown(entry: CaseloadEntry, selection: CaseloadFilter) -> bool:
    if selection == "attention":
        return entry.standing in (AttentionLevel.URGENT, AttentionLevel.ALERT, AttentionLevel.NO_DATA)
    return entry.phone_quiet if selection == "quiet" else selection in ("all", entry.standing)


def _load_entries(db: Session, principal: Principal) -> Iterator[CaseloadEntry]:
    last_call_at = select(func.max(Recording.started_at)).where(
        Recording.participant_id == Participant.id, ~Recording.time_suspect
    )
    device_count = select(func.count()).where(Device.participant_id == Participant.id, Device.revoked_at.is_(None))
    assessments = select(Assessment.date, Assessment.hamd, Assessment.ymrs).where(
        Assessment.superseded_at.is_(None), Assessment.participant_id == Participant.id
    )
    last_assessment = assessments.order_by(Assessment.date.desc()).limit(1).lateral()
    query = select(
        Participant,
        last_call_at.scalar_subquery().label("last_call_at"),
        device_count.scalar_subquery().label("device_count"),
        last_assessment,
    )
    rows = db.execute(query.outerjoin(last_assessment, true()).where(principal.visible_participants)).all()
    participant_ids = [row.Participant.id for row in rows]
    alerts = _load_alerts(db, participant_ids)
    trends = _load_trends(db, participant_ids)
    gaps = find_monitoring_gaps(db, participant_ids)
    zones = load_time_zones(db, participant_ids)
    for id, row in zip(participant_ids, rows, strict=True):
        yield _build_entry(row, alerts[id], trends[id], gaps[id], zones[id])


def _load_alerts(db: Session, participant_ids: Sequence[UUID]) -> dict[UUID, list[AlertOut]]:
    is_recent = func.greatest(Alert.until, Alert.handled_at) > get_utc_now() - FOLLOW_UP_PERIOD
    is_followed = (Alert.status == AlertStatus.ACKNOWLEDGED) & is_recent
    query = select(Alert).where(
        Alert.participant_id.in_(participant_ids), ~Alert.shadow, (Alert.status == AlertStatus.OPEN) | is_followed
    )
    rows = db.scalars(query.order_by(Alert.urgent.desc(), Alert.occurred_at.desc())).all()
    alerts = defaultdict(list)
    for alert in build_alert_responses(db, rows):
        alerts[alert.participant_id].append(alert)
    return alerts


def _load_trends(db: Session, participant_ids: Sequence[UUID]) -> dict[UUID, list[DayScore]]:
    day = cast(Recording.started_at, Date)
    score = MoodScore.point["score"].as_float()
    rows = db.execute(
        select(Recording.participant_id, day, func.avg(score))
        .join(ShownModel, ShownModel.participant_id == Recording.participant_id)
        .join(MoodScore, and_(MoodScore.recording_id == Recording.id, build_shown_score_filter()))
        .where(
            Recording.participant_id.in_(participant_ids),
            Recording.started_at > get_utc_now() - TREND_PERIOD,
            ~Recording.excluded,
            score.is_not(None),
        )
        .group_by(Recording.participant_id, day)
        .order_by(day)
    )
    trends = defaultdict(list)
    for participant_id, score_day, mean_score in rows:
        trends[participant_id].append(DayScore(day=score_day, score=mean_score))
    return trends


def _build_entry(
    row: Row[*tuple[Any, ...]], alerts: list[AlertOut], trend: list[DayScore], gaps: MonitoringGaps, zone: tzinfo
) -> CaseloadEntry:
    open_alerts = [alert for alert in alerts if alert.status is AlertStatus.OPEN]
    clinical_alerts = [alert for alert in open_alerts if alert.kind not in DEVICE_ALERT_KINDS]
    device_reasons = [alert.summary for alert in open_alerts if alert.kind in DEVICE_ALERT_KINDS]
    no_data_reasons = gaps.causes + (
        device_reasons or list(_describe_missing_data(row.device_count, row.last_call_at, trend))
    )
    follow_up_reasons = [
        f"Acknowledged: {alert.summary}"
        for alert in alerts
        if alert.status is not AlertStatus.OPEN and alert.kind not in DEVICE_ALERT_KINDS
    ]
    applies = {
        AttentionLevel.URGENT: any(alert.urgent for alert in clinical_alerts),
        AttentionLevel.ALERT: bool(clinical_alerts),
        AttentionLevel.NO_DATA: bool(no_data_reasons),
        AttentionLevel.FOLLOWED: bool(follow_up_reasons),
        AttentionLevel.NO_ALERT: True,
    }
    recent_scores = [day_score.score for day_score in trend if day_score.day >= (get_utc_now() - RECENT_PERIOD).date()]
    has_no_heartbeat = any(alert.kind == AlertKind.NO_HEARTBEAT for alert in open_alerts)
    return CaseloadEntry(
        participant=ParticipantOut.from_row(row.Participant),
        standing=next(level for level in AttentionLevel if applies[level]),
        reasons=[*map(_describe_alert, clinical_alerts), *no_data_reasons, *follow_up_reasons, *gaps.limitations],
        alerts=open_alerts,
        trend=trend,
        recent_score=fmean(recent_scores) if recent_scores else None,
        last_call_at=row.last_call_at and row.last_call_at.astimezone(zone),
        last_assessment=row.date and LastAssessment.model_validate(row),
        has_phone=row.device_count > 0,
        phone_quiet=row.device_count > 0 and (_is_stale(row.last_call_at) or has_no_heartbeat),
    )


def _describe_alert(alert: AlertOut) -> str:
    return f"{alert.date:%-d %b}: {alert.summary} {alert.change or ''}".rstrip()


def _is_stale(last_call_at: datetime | None) -> bool:
    return last_call_at is None or get_utc_now() - last_call_at > timedelta(get_settings().no_calls_days)


def _describe_missing_data(device_count: int, last_call_at: datetime | None, trend: list[DayScore]) -> Iterator[str]:
    """Yield why there is no recent score, whether or not an alert was raised or handled."""
    if not device_count:
        yield "No phone is enrolled."
    elif last_call_at is None:
        yield "No call has arrived yet."
    elif _is_stale(last_call_at):
        yield f"No call for {(get_utc_now() - last_call_at).days} days."
    elif not trend or (get_utc_now().date() - trend[-1].day).days > get_settings().no_calls_days:
        yield "Calls arrive, but none of the recent ones has a mood score."
