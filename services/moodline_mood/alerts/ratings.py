"""Raises alerts from assessments.

Every version of an assessment is checked exactly once and in order, so the alerts do not depend on when the job runs.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import and_, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import HANDLED_STATUSES, Alert, AlertEventType, AlertStatus, Assessment, Job, RatingCheck
from moodline.domain.alerts.events import append_event, close_alert
from moodline.domain.history import convert_to_rating
from moodline.mood.alert_kinds import AlertKind
from moodline.mood.rating_alerts import KIND_MEASURES, find_rating_conditions
from moodline.settings import get_settings
from moodline_mood.alerts.raising import HISTORY_AGE, AlertCondition, raise_alert

# 90 days, and the most by which a participant's date can differ from the date in UTC.
URGENT_HISTORY_AGE = timedelta(days=92)
MEASURE_LABELS = {"hamd": "HamD", "ymrs": "YMRS", "suicide_item": "the suicide item"}


def check_ratings(db: Session, job: Job) -> None:
    """Check the unchecked versions and retractions of the assessments of job's participant."""
    participant_id = job.participant_id
    assert participant_id
    acquire_advisory_lock(db, "rating alerts", participant_id)
    histories: dict[UUID, list[Assessment]] = defaultdict(list)
    for version in db.scalars(select(Assessment).filter_by(participant_id=participant_id).order_by(Assessment.version)):
        histories[version.id].append(version)
    check_rows = db.scalars(select(RatingCheck).filter_by(participant_id=participant_id))
    checks = {check.assessment_id: check for check in check_rows}
    alerts_by_assessment = _load_alerts(db, participant_id)
    current_dates = [versions[-1].date for versions in histories.values() if versions[-1].superseded_at is None]
    latest_date = max(current_dates, default=date.min)
    for assessment_id, versions in histories.items():
        check = checks.get(assessment_id) or RatingCheck(
            assessment_id=assessment_id, participant_id=participant_id, version=0, is_retracted=False
        )
        alerts = alerts_by_assessment[str(assessment_id)]
        for index in range(check.version, len(versions)):
            _check_version(db, versions[index], versions[index - 1] if index else None, alerts, latest_date)
        is_retracted = versions[-1].superseded_at is not None
        if is_retracted and not check.is_retracted:
            _record_retraction(db, versions[-1], alerts)
        if versions[-1].date < latest_date:
            _expire_history(db, alerts)
        check.version = len(versions)
        check.is_retracted = is_retracted
        db.add(check)


def find_unchecked_participants(db: Session) -> Sequence[UUID]:
    """Return the participants who have an assessment version or a retraction that has not been checked."""
    later_version = aliased(Assessment)
    has_later_version = exists().where(later_version.id == Assessment.id, later_version.version > Assessment.version)
    is_unchecked = or_(
        Assessment.version > func.coalesce(RatingCheck.version, 0),
        and_(Assessment.superseded_at.is_not(None), ~RatingCheck.is_retracted, ~has_later_version),
    )
    query = select(Assessment.participant_id).outerjoin(RatingCheck, RatingCheck.assessment_id == Assessment.id)
    return db.scalars(query.where(is_unchecked).distinct()).all()


def _load_alerts(db: Session, participant_id: UUID) -> dict[str, list[Alert]]:
    query = select(Alert).where(Alert.participant_id == participant_id, Alert.kind.in_(KIND_MEASURES))
    alerts = defaultdict(list)
    for alert in db.scalars(query.order_by(Alert.raised_at, Alert.id).with_for_update(key_share=True)):
        alerts[alert.evidence.get("assessment_id", "")].append(alert)
    return alerts


def _get_values(version: Assessment) -> dict[str, int | None]:
    return {measure: getattr(version, measure) for measure in MEASURE_LABELS}


def _find_conditions(version: Assessment, latest_date: date) -> Iterator[AlertCondition]:
    noon = datetime.combine(version.date, time(12), UTC)
    # Measured from the entry, so that a delay of this job cannot turn a rating into history.
    age = version.entered_at.date() - version.date
    settings = get_settings()
    rating = convert_to_rating(version)
    for condition in find_rating_conditions(rating, version.suicide_item, settings.high_hamd, settings.high_ymrs):
        yield AlertCondition(
            kind=condition.kind,
            summary=condition.summary,
            since=noon,
            until=noon,
            occurred_at=noon,
            evidence={"assessment_id": str(version.id), **_get_values(version)},
            is_urgent=condition.is_urgent,
            is_history=version.is_imported and age > HISTORY_AGE,
            is_ongoing=version.date >= latest_date or (condition.is_urgent and age <= URGENT_HISTORY_AGE),
        )


def _check_version(
    db: Session, version: Assessment, previous: Assessment | None, alerts: list[Alert], latest_date: date
) -> None:
    """Apply one version to its assessment's alerts, and append those that it raises to `alerts`."""
    conditions = {condition.kind: condition for condition in _find_conditions(version, latest_date)}
    for alert in alerts:
        if alert.status is AlertStatus.CLEARED:
            continue
        change = _describe_change(alert.kind, previous, version) if previous else None
        if change:
            append_event(db, alert, AlertEventType.RATING_CHANGED, version.author_id, change)
        condition = conditions.get(AlertKind(alert.kind))
        if _is_clearable(alert) and (condition is None or not _reaches_severity(alert.evidence, condition)):
            close_alert(db, alert, AlertStatus.CLEARED, version.author_id)
    for condition in conditions.values():
        if not any(_covers_condition(alert, condition, previous, version) for alert in alerts):
            alerts.append(raise_alert(db, version.participant_id, condition, author_id=version.author_id))


def _is_clearable(alert: Alert) -> bool:
    """Return whether a change of the rating may close alert. Only a person closes an open urgent one."""
    return alert.status is AlertStatus.PAST or (alert.status is AlertStatus.OPEN and not alert.urgent)


def _reaches_severity(values: Mapping[str, Any], condition: AlertCondition) -> bool:
    return all((values.get(measure) or 0) >= condition.evidence[measure] for measure in KIND_MEASURES[condition.kind])


def _covers_condition(
    alert: Alert, condition: AlertCondition, previous: Assessment | None, version: Assessment
) -> bool:
    """Return whether alert makes a new alert for condition unnecessary."""
    is_about_condition = set(KIND_MEASURES[condition.kind]) <= set(KIND_MEASURES[alert.kind])
    if not (is_about_condition and _reaches_severity(alert.evidence, condition)):
        return False
    # A value that was corrected down and then up again needs a new alert, since staff saw the lower one.
    if previous and not _reaches_severity(_get_values(previous), condition):
        return False
    if alert.status is AlertStatus.PAST:
        return previous is not None and previous.date == version.date
    if alert.status is AlertStatus.OPEN:
        return alert.urgent >= condition.is_urgent
    return alert.status in HANDLED_STATUSES


def _describe_change(kind: str, previous: Assessment, version: Assessment) -> str | None:
    """Return a sentence on how the values behind an alert of kind changed, or None if they did not."""
    changes = [
        f"{MEASURE_LABELS[measure]} from {_format_value(previous, measure)} to {_format_value(version, measure)}"
        for measure in KIND_MEASURES[kind]
        if getattr(previous, measure) != getattr(version, measure)
    ]
    if previous.date != version.date:
        changes.append(f"the date from {previous.date:%-d %b %Y} to {version.date:%-d %b %Y}")
    return f"Corrected since: {', and '.join(changes)}." if changes else None


def _format_value(version: Assessment, measure: str) -> str:
    value = getattr(version, measure)
    return "blank" if value is None else str(value)


def _record_retraction(db: Session, version: Assessment, alerts: list[Alert]) -> None:
    for alert in alerts:
        if alert.status is not AlertStatus.CLEARED:
            description = "The assessment has since been retracted."
            append_event(db, alert, AlertEventType.RATING_RETRACTED, version.retracted_by, description)
        if _is_clearable(alert):
            close_alert(db, alert, AlertStatus.CLEARED, version.retracted_by)


def _expire_history(db: Session, alerts: list[Alert]) -> None:
    for alert in alerts:
        if alert.status is AlertStatus.OPEN and alert.from_history and not alert.urgent:
            close_alert(db, alert, AlertStatus.PAST)
