"""Raises an alert when nothing arrives from a participant's devices."""

from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from moodline.db.models import Alert, AlertStatus, Consent, Device, Job, Recording, Task, get_utc_now
from moodline.domain.consent import SCOPES
from moodline.domain.time_zones import load_time_zones
from moodline.infra.jobs.scheduling import schedule_periodic_job
from moodline.mood.alert_kinds import AlertKind
from moodline.settings import get_settings
from moodline_mood.alerts.raising import AlertCondition
from moodline_mood.alerts.reconciliation import reconcile_alerts

KINDS = (AlertKind.NO_HEARTBEAT, AlertKind.NO_CALLS)


def check_devices(db: Session, job: Job) -> None:
    """Reconcile every participant's `no_heartbeat` and `no_calls` alerts, and schedule the next check."""
    last_upload = select(func.max(Recording.received_at)).where(Recording.device_id == Device.id).scalar_subquery()
    last_call = func.greatest(Device.enrolled_at, Device.reenrolled_at, last_upload)
    last_contact = func.greatest(last_call, Device.last_heartbeat_at)
    has_consent = exists().where(
        Consent.participant_id == Device.participant_id,
        Consent.scope.in_(SCOPES.values()),
        Consent.withdrawn_at.is_(None),
    )
    query = select(Device.participant_id, func.max(last_call), func.max(last_contact))
    rows = db.execute(query.where(Device.revoked_at.is_(None), has_consent).group_by(Device.participant_id)).all()
    zones = load_time_zones(db, [row.participant_id for row in rows])
    conditions = {
        participant_id: list(_find_conditions(last_call_at, last_contact_at, zones[participant_id]))
        for participant_id, last_call_at, last_contact_at in rows
    }
    alerted_ids = select(Alert.participant_id).where(Alert.kind.in_(KINDS), Alert.status == AlertStatus.OPEN)
    for participant_id in {*filter(conditions.get, conditions), *db.scalars(alerted_ids)}:
        reconcile_alerts(db, participant_id, KINDS, conditions.get(participant_id, ()))
    schedule_periodic_job(db, Task.CHECK_DEVICES, job)


def _find_conditions(last_call_at: datetime, last_contact_at: datetime, zone: tzinfo) -> Iterator[AlertCondition]:
    contact_deadline = last_contact_at + timedelta(days=get_settings().no_heartbeat_days)
    call_deadline = last_call_at + timedelta(days=get_settings().no_calls_days)
    if get_utc_now() > contact_deadline:
        local_time = last_contact_at.astimezone(zone)
        summary = f"Nothing has come from the phone since {local_time:%d %B %Y}. It may be off, lost or broken."
        yield AlertCondition(AlertKind.NO_HEARTBEAT, summary, last_contact_at, last_contact_at, contact_deadline)
    elif get_utc_now() > call_deadline:
        summary = f"The phone is working, but has sent no call since {last_call_at.astimezone(zone):%d %B %Y}."
        yield AlertCondition(AlertKind.NO_CALLS, summary, last_call_at, last_call_at, call_deadline)
