"""What leaves the platform about an alert: an urgency and a link."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self
from uuid import UUID

from moodline.db.models import Alert
from moodline.settings import get_settings


class Urgency(StrEnum):
    """How soon a message needs a response."""

    URGENT = "urgent"
    ROUTINE = "routine"
    TEST = "test"


@dataclass(frozen=True)
class Message:
    """A notification, which holds no health data."""

    id: str
    """The same on each retry, and different on each repeat."""
    urgency: Urgency
    path: str
    alert_id: UUID | None = None
    participant_id: UUID | None = None

    @classmethod
    def from_alert(cls, alert: Alert, delivered_count: int) -> Self:
        """Return the message for alert, after delivered_count successful deliveries."""
        urgency = Urgency.URGENT if alert.urgent else Urgency.ROUTINE
        return cls(f"{alert.id}-{delivered_count}", urgency, f"/alerts/{alert.id}", alert.id, alert.participant_id)

    @property
    def link(self) -> str:
        """The URL to open; only its path if MOODLINE_PUBLIC_URL is not set, which email does not allow."""
        return (get_settings().public_url or "").rstrip("/") + self.path
