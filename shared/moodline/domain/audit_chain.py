"""Chains audit events: each has a MAC over itself and its predecessor's MAC, so tampering is detectable."""

import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from sqlalchemy import Connection, RowMapping, insert, select
from sqlalchemy.orm import Session

from moodline.db.engine import ADVISORY_LOCK_SQL
from moodline.db.models import AuditEvent, get_utc_now
from moodline.infra.crypto.keys import load_keys

FIELDS = ("action", "outcome", "account_id", "device_id", "participant_id", "object_id", "client")
_LOCK_AND_SELECT_LAST = (
    f"{ADVISORY_LOCK_SQL}; SELECT id, mac FROM audit_events ORDER BY id DESC LIMIT 1"  # one round trip
)
_INSERT_EVENT = insert(AuditEvent)


@dataclass(frozen=True)
class Checkpoint:
    """A position in the chain."""

    id: int = 0
    mac: str = ""


@dataclass(frozen=True)
class Verification:
    """The result of verifying the chain."""

    intact: bool
    message: str
    checkpoint: Checkpoint
    """The last valid event. Only a copy kept elsewhere can show that the chain was truncated."""


def _compute_mac(key: str, previous_mac: str, event: Mapping[str, Any] | RowMapping) -> str:
    content = [previous_mac, event["id"], event["at"].astimezone(UTC).isoformat(), *(event[name] for name in FIELDS)]
    return hmac.digest(key.encode(), json.dumps(content, default=str).encode(), "sha256").hex()


def append_events(db: Connection, events: list[dict[str, Any]]) -> None:
    """Insert events. Call it last in a transaction, since it blocks all other writers until the commit."""
    last_row = db.exec_driver_sql(_LOCK_AND_SELECT_LAST, ("audit/None",)).first()
    event_id, mac = last_row or (0, "")
    key = load_keys("audit")[0]
    for event in events:
        event_id += 1
        event |= {"id": event_id, "at": get_utc_now()}
        mac = _compute_mac(key, mac, event)
        event["mac"] = mac
    db.execute(_INSERT_EVENT, events)


def verify_chain(db: Session, earlier_checkpoint: Checkpoint | None = None) -> Verification:
    """Verify every event's MAC, and that the chain still includes earlier_checkpoint."""
    keys = list(load_keys("audit"))
    last_valid = Checkpoint()
    rows = select(AuditEvent.__table__).order_by(AuditEvent.id).execution_options(yield_per=5000)
    with db.execute(rows) as events:
        for event in events.mappings():
            # Keys are newest first. Once a newer one has been used, an older one no longer counts.
            while keys and _compute_mac(keys[-1], last_valid.mac, event) != event["mac"]:
                keys.pop()
            if event["id"] != last_valid.id + 1:
                return Verification(False, f"Event {last_valid.id + 1} was removed.", last_valid)
            if not keys or (
                earlier_checkpoint and earlier_checkpoint.id == event["id"] and earlier_checkpoint.mac != event["mac"]
            ):
                return Verification(False, f"Event {event['id']} was changed, moved or replaced.", last_valid)
            last_valid = Checkpoint(event["id"], event["mac"])
    if earlier_checkpoint and last_valid.id < earlier_checkpoint.id:
        return Verification(
            False, f"The trail ends at event {last_valid.id}, but once reached {earlier_checkpoint.id}.", last_valid
        )
    return Verification(True, f"All {last_valid.id} events are intact.", last_valid)
