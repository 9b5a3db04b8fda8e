"""Posts messages to the site's own system, signed as https://www.standardwebhooks.com specifies."""

import json
from base64 import b64decode
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import httpx
from standardwebhooks import Webhook

from moodline.db.models import Channel, get_utc_now
from moodline.errors import MoodlineError
from moodline.settings import get_settings
from moodline.transport_security import build_transport_options
from moodline_mood.alerts.messages import Message

MIN_SECRET_BYTES = 24
TIMEOUT_S = 10


@dataclass(frozen=True)
class WebhookSender:
    """Posts signed messages to one URL."""

    channel: ClassVar = Channel.WEBHOOK
    client: httpx.Client
    url: str
    signer: Webhook

    def send_message(self, message: Message) -> str | None:
        """Post message. Return None if it was accepted, or else the error, which never holds the URL."""
        fields = {
            "alert_id": message.alert_id,
            "participant_id": message.participant_id,
            "urgency": message.urgency,
            "link": message.link,
        }
        body = json.dumps(fields, default=str)
        sent_at = get_utc_now()
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": self.signer.sign(message.id, sent_at, body),
        }
        try:
            with self.client.stream("POST", self.url, content=body, headers=headers) as response:
                return None if response.is_success else f"the receiver answered with status {response.status_code}."
        except httpx.HTTPError as error:
            return f"the receiver cannot be reached ({type(error).__name__})."


@cache
def get_webhook_sender() -> WebhookSender | None:
    """Return the configured sender, or None. Raise MoodlineError if its settings are invalid."""
    settings = get_settings()
    if settings.webhook_url is None:
        return None
    try:
        secret = b64decode(settings.get_required("webhook_secret").removeprefix("whsec_"), validate=True)
    except ValueError:
        secret = b""
    if len(secret) < MIN_SECRET_BYTES:
        raise MoodlineError(f"MOODLINE_WEBHOOK_SECRET must be {MIN_SECRET_BYTES} or more random bytes in Base64.")
    url = settings.get_required("webhook_url")
    client = httpx.Client(timeout=TIMEOUT_S, **build_transport_options(url, settings.ca_file))
    return WebhookSender(client, url, Webhook(secret))
