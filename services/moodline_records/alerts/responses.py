"""Builds the responses for a batch of alerts, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC
from typing import Any
from uuid import UUID

from sqlalchemy import Select, select, true
from sqlalchemy.orm import Session

from moodline.db.models import Account, Alert, AlertEvent, AlertEventType, Delivery, Participant
from moodline.domain.time_zones import load_time_zones
from moodline.infra.crypto.field_encryption import decrypt_field
from moodline.mood.rating_alerts import KIND_MEASURES
from moodline_records.alerts.schemas import AlertEventOut, AlertOut, DeliveryOut

MAX_EMBEDDED_DELIVERIES = 10
HANDLING_EVENTS = (AlertEventType.ACKNOWLEDGED, AlertEventType.DISMISSED)


def select_deliveries() -> Select[*tuple[Any, ...]]:
    """Return a query for the arguments of `build_delivery_response`."""
    return select(Delivery, Account.name).outerjoin(Account, Account.id == Delivery.recipient_id)


def build_delivery_response(delivery: Delivery, recipient: str | None) -> DeliveryOut:
    """Return the response for a delivery attempt to the account named recipient."""
    return DeliveryOut.model_validate(vars(delivery) | {"recipient": recipient})


def build_alert_responses(db: Session, alerts: Sequence[Alert]) -> list[AlertOut]:
    """Return each alert with its events and last deliveries, in the same order."""
    if not alerts:
        return []
    alert_ids = [alert.id for alert in alerts]
    participant_ids = {alert.participant_id for alert in alerts}
    codes = dict(db.execute(select(Participant.id, Participant.code).where(Participant.id.in_(participant_ids))).all())
    zones = load_time_zones(db, participant_ids)
    events_by_alert = _load_events(db, alert_ids)
    deliveries_by_alert = _load_last_deliveries(db, alert_ids)
    responses = []
    for alert in alerts:
        events = events_by_alert[alert.id]
        # A rating has a date and no time; it is stored as noon in UTC.
        zone = UTC if alert.kind in KIND_MEASURES else zones[alert.participant_id]
        derived = {
            "participant_code": codes[alert.participant_id],
            "date": alert.occurred_at.astimezone(zone).date(),
            "pages": alert.paging_from is not None,
            "change": next((event.description for event in reversed(events) if event.description), None),
            "handled_by_name": next(
                (event.author for event in reversed(events) if event.type in HANDLING_EVENTS), None
            ),
            "note": decrypt_field(alert.sealed_note),
            "events": events,
            "deliveries": deliveries_by_alert[alert.id],
        }
        responses.append(AlertOut.model_validate(vars(alert) | derived))
    return responses


def _load_events(db: Session, alert_ids: list[UUID]) -> dict[UUID, list[AlertEventOut]]:
    query = select(AlertEvent, Account.name).outerjoin(Account, Account.id == AlertEvent.author_id)
    events = defaultdict(list)
    for event, author in db.execute(query.where(AlertEvent.alert_id.in_(alert_ids)).order_by(AlertEvent.id)):
        events[event.alert_id].append(AlertEventOut.model_validate(vars(event) | {"author": author}))
    return events


def _load_last_deliveries(db: Session, alert_ids: list[UUID]) -> dict[UUID, list[DeliveryOut]]:
    newest_first = select(Delivery.id).where(Delivery.alert_id == Alert.id).order_by(Delivery.id.desc())
    last_deliveries = newest_first.limit(MAX_EMBEDDED_DELIVERIES).correlate(Alert).lateral()
    last_ids = (
        select(last_deliveries.c.id).select_from(Alert).join(last_deliveries, true()).where(Alert.id.in_(alert_ids))
    )
    deliveries = defaultdict(list)
    query = select_deliveries().where(Delivery.id.in_(last_ids)).order_by(Delivery.id.desc())
    for delivery, recipient in db.execute(query):
        deliveries[delivery.alert_id].append(build_delivery_response(delivery, recipient))
    return deliveries
