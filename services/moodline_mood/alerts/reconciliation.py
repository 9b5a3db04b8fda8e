"""Keeps one alert for each condition that lasts over a period: an episode in speech, or a fault of a device."""

from collections.abc import Collection, Iterable
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import HANDLED_STATUSES, Alert, AlertEventType, AlertStatus
from moodline.domain.alerts.events import append_event, close_alert
from moodline.mood.alert_kinds import AlertKind
from moodline_mood.alerts.raising import AlertCondition, raise_alert, start_paging


def reconcile_alerts(
    db: Session,
    participant_id: UUID,
    kinds: Collection[AlertKind],
    conditions: Iterable[AlertCondition],
    *,
    is_shadow: bool = False,
    kept_alerts: Collection[Alert] = (),
) -> list[AlertCondition]:
    """Raise an alert for each condition that has none, and clear unhandled alerts of kinds that have no condition.

    A cleared alert is final: if its condition returns, a new alert is raised. Return the provisional conditions whose
    alert was withheld. kept_alerts are never cleared.
    """
    query = select(Alert).where(
        Alert.participant_id == participant_id, Alert.kind.in_(kinds), Alert.status != AlertStatus.CLEARED
    )
    unmatched = list(db.scalars(query.order_by(Alert.raised_at, Alert.id).with_for_update(key_share=True)))
    withheld_conditions = []
    for condition in conditions:
        alert = next((alert for alert in unmatched if _matches_condition(alert, condition)), None)
        if alert is None:
            if condition.is_provisional:
                withheld_conditions.append(condition)
            else:
                raise_alert(db, participant_id, condition, is_shadow=is_shadow)
            continue
        unmatched.remove(alert)
        _update_alert(db, alert, condition, is_shadow)
    for alert in unmatched:
        if alert.status not in HANDLED_STATUSES and alert not in kept_alerts:
            close_alert(db, alert, AlertStatus.CLEARED)
    return withheld_conditions


def _matches_condition(alert: Alert, condition: AlertCondition) -> bool:
    if alert.status is AlertStatus.PAST and not condition.is_past:
        return False
    is_same_subject = (
        alert.kind == condition.kind
        and alert.direction == condition.direction
        and alert.evidence.get("device_id") == condition.evidence.get("device_id")
    )
    return is_same_subject and alert.since <= condition.until and condition.since <= alert.until


def _update_alert(db: Session, alert: Alert, condition: AlertCondition, is_shadow: bool) -> None:
    is_extended = condition.until > alert.until
    alert.until = max(condition.until, alert.since)
    if alert.status is not AlertStatus.OPEN:
        return
    if alert.from_history and condition.is_past and alert.paging_from is None:
        close_alert(db, alert, AlertStatus.PAST)
    if is_shadow or not condition.is_ongoing:
        return
    # An episode that is still going on can begin as history, because a backlog arrives oldest first, or in a rescoring.
    is_newly_relevant = alert.shadow or (is_extended and (alert.from_history or alert.kind == AlertKind.SPEECH))
    should_page = not (condition.is_history or condition.is_from_rescoring)
    if alert.shadow:
        alert.shadow = False
        append_event(db, alert, AlertEventType.SHOWN)
    if is_newly_relevant and should_page and alert.paging_from is None:
        start_paging(db, alert)
