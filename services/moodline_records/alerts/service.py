"""Lists and handles alerts, and switches speech alerts on and off."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from moodline.assessments.labels import Label
from moodline.db.models import (
    HANDLED_STATUSES,
    Alert,
    AlertStatus,
    Delivery,
    Participant,
    SpeechAlertSwitch,
    get_utc_now,
)
from moodline.domain.alerts.events import close_alert
from moodline.domain.alerts.ownership import IS_OPEN, is_backup_owner
from moodline.domain.history import convert_to_rating, list_current_assessments
from moodline.domain.switches import are_speech_alerts_shown
from moodline.infra.crypto.field_encryption import encrypt_field
from moodline.infra.jobs.scheduling import schedule_all_scoring
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline.mood.alert_kinds import AlertKind
from moodline.mood.validation.alerts import Tally, tally_alerts
from moodline.settings import get_settings
from moodline_records.alerts.responses import build_alert_responses, build_delivery_response, select_deliveries
from moodline_records.alerts.schemas import AlertOut, DeliveryOut, SpeechAlertChange, SpeechAlertStatus
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.participants.schemas import ParticipantOut
from moodline_records.web.pagination import Page, Pager

BACKUP_ACCESS_AFTER_HANDLING = timedelta(days=1)


def _select_visible_alerts(principal: Principal) -> Select[Alert]:
    """Return a query for the alerts of the principal's participants, and for those that they own as a backup."""
    is_current = (Alert.status == AlertStatus.OPEN) | (Alert.handled_at > get_utc_now() - BACKUP_ACCESS_AFTER_HANDLING)
    is_visible = principal.visible_participants | (is_backup_owner(principal.roles) & is_current)
    return select(Alert).join(Participant).where(is_visible, ~Alert.shadow)


def list_alerts(
    db: Session, principal: Principal, pager: Pager, status: AlertStatus, participant_id: UUID | None
) -> Page[AlertOut]:
    """Return a page of visible alerts, in the order in which they were raised."""
    query = _select_visible_alerts(principal).where(Alert.status == status)
    if participant_id:
        query = query.where(Alert.participant_id == participant_id)
    page = pager.fetch_page(db, query, [Alert.raised_at, Alert.id], lambda alert: alert)
    return Page(items=_build_audited_responses(db, page.items), next=page.next)


def list_open_alerts(db: Session, principal: Principal, limit: int) -> list[AlertOut]:
    """Return up to limit visible open alerts: urgent ones first, and then the oldest."""
    query = _select_visible_alerts(principal).where(Alert.status == AlertStatus.OPEN)
    alerts = db.scalars(query.order_by(Alert.urgent.desc(), Alert.raised_at, Alert.id).limit(limit)).all()
    return _build_audited_responses(db, alerts)


def list_participant_alerts(db: Session, principal: Principal, participant_id: UUID, since: datetime) -> list[AlertOut]:
    """Return the participant's open alerts and those that ended after since, except cleared ones."""
    query = _select_visible_alerts(principal).where(
        Alert.participant_id == participant_id,
        Alert.status != AlertStatus.CLEARED,
        (Alert.status == AlertStatus.OPEN) | (func.greatest(Alert.until, Alert.handled_at) >= since),
    )
    return build_alert_responses(db, db.scalars(query.order_by(Alert.urgent.desc(), Alert.occurred_at.desc())).all())


def count_backup_alerts(db: Session, principal: Principal) -> int:
    """Return the number of open alerts that the principal owns for participants whom they cannot otherwise see."""
    query = select(func.count()).select_from(Alert).join(Participant)
    query = query.where(IS_OPEN, is_backup_owner(principal.account.roles), ~principal.visible_participants)
    return db.execute(query).scalar_one()


def _build_audited_responses(db: Session, alerts: Sequence[Alert]) -> list[AlertOut]:
    get_audit_scope(db).add_participants({alert.participant_id for alert in alerts})
    return build_alert_responses(db, alerts)


def _load_alert(db: Session, principal: Principal, alert_id: UUID) -> Alert:
    alert = db.scalar(_select_visible_alerts(principal).where(Alert.id == alert_id))
    if alert is None:
        raise build_not_found_error("alert")
    get_audit_scope(db).participant_id = alert.participant_id
    return alert


def get_alert(db: Session, principal: Principal, alert_id: UUID) -> AlertOut:
    """Return a visible alert, or raise ApiError 404."""
    return build_alert_responses(db, [_load_alert(db, principal, alert_id)])[0]


def get_alert_participant(db: Session, principal: Principal, alert: AlertOut) -> tuple[ParticipantOut, bool]:
    """Return the participant of an alert from `get_alert`, and whether the principal can open their pages."""
    query = select(Participant, principal.visible_participants).where(Participant.id == alert.participant_id)
    participant, is_visible = db.execute(query).one()
    return ParticipantOut.from_row(participant), is_visible


def list_deliveries(db: Session, principal: Principal, pager: Pager, alert_id: UUID) -> Page[DeliveryOut]:
    """Return a page of a visible alert's delivery attempts."""
    query = select_deliveries().where(Delivery.alert_id == _load_alert(db, principal, alert_id).id)
    return pager.fetch_page(db, query, [Delivery.id], build_delivery_response)


def handle_alert(db: Session, principal: Principal, alert_id: UUID, status: AlertStatus, note: str | None) -> AlertOut:
    """Acknowledge or dismiss an alert. Raise ApiError 409 if someone has done either already."""
    alert = _load_alert(db, principal, alert_id)
    db.refresh(alert, with_for_update={"key_share": True})
    if alert.status in HANDLED_STATUSES:
        raise ApiError(409, "conflict", f"The alert was {alert.status} already.")
    close_alert(db, alert, status, principal.account.id)
    alert.handled_at = get_utc_now()
    alert.handled_by = principal.account.id
    alert.sealed_note = encrypt_field(note)
    return build_alert_responses(db, [alert])[0]


def _tally_speech_alerts(db: Session) -> Tally:
    """Compare the recorded speech alerts, shown or not, with the site's ratings."""
    total = Tally()
    for participant in db.scalars(select(Participant)).all():
        zone = ZoneInfo(participant.time_zone or "UTC")
        query = select(Alert).filter_by(participant_id=participant.id, kind=AlertKind.SPEECH)
        alerts = db.scalars(query.where(Alert.status != AlertStatus.CLEARED))
        openings = [(alert.occurred_at.astimezone(zone).date(), Label(str(alert.direction))) for alert in alerts]
        ratings = [convert_to_rating(assessment) for assessment in list_current_assessments(db, participant.id)]
        total += tally_alerts(openings, ratings, get_settings().label_rule)
    return total


def get_speech_alert_status(db: Session) -> SpeechAlertStatus:
    """Return whether speech alerts are shown, and how they compare with the site's ratings."""
    return SpeechAlertStatus(shown=are_speech_alerts_shown(db), against_ratings=_tally_speech_alerts(db))


def set_speech_alerts_enabled(db: Session, principal: Principal, body: SpeechAlertChange) -> SpeechAlertStatus:
    """Show or hide speech alerts. Raise ApiError 409 on showing them unless body quotes the current statistics."""
    tally = _tally_speech_alerts(db)
    if body.shown and body.against_ratings != tally:
        raise ApiError(409, "not_reviewed", "Read GET /v1/speech-alerts first, and send its against_ratings back.")
    db.add(SpeechAlertSwitch(shown=body.shown, account_id=principal.account.id, tally=vars(tally)))
    if body.shown:
        schedule_all_scoring(db)  # shows the alerts of ongoing episodes
    return SpeechAlertStatus(shown=body.shown, against_ratings=tally)
