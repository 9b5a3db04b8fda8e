"""Sends messages by email, over SMTP with verified TLS."""

import smtplib
import ssl
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formataddr, formatdate, make_msgid
from functools import cache
from typing import ClassVar
from urllib.parse import urlsplit
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from moodline.db.models import Account, Channel
from moodline.domain.email_addresses import parse_email_address
from moodline.errors import MoodlineError
from moodline.settings import get_settings
from moodline.transport_security import create_tls_context, is_loopback
from moodline_mood.alerts.messages import Message, Urgency

TIMEOUT_S = 10
DEFAULT_PORTS = {"smtp": 587, "smtps": 465}
DEMO_SENDER = "alerts@demo.example"
SUBJECTS = {
    Urgency.URGENT: "URGENT: a Moodline alert needs you now",
    Urgency.ROUTINE: "A Moodline alert needs your review",
    Urgency.TEST: "Moodline test message: no action is needed",
}


@dataclass(frozen=True)
class EmailSender:
    """Sends messages through one SMTP server."""

    channel: ClassVar = Channel.EMAIL
    host: str
    port: int
    has_implicit_tls: bool
    from_address: str
    tls_context: ssl.SSLContext

    def send_message(self, message: Message, addresses: Mapping[UUID, str]) -> dict[UUID, str | None]:
        """Send each address its own copy. Return, by account id, None if it was accepted or else the error."""
        errors: dict[UUID, str | None] = {}
        try:
            with closing(self._connect()) as connection:
                self._start_session(connection)
                for account_id, address in addresses.items():
                    errors[account_id] = self._send_copy(connection, message, address)
                connection.quit()
        except OSError as error:  # the base of every SMTP and TLS error
            return dict.fromkeys(addresses, _describe_error(error)) | errors
        return errors

    def _connect(self) -> smtplib.SMTP:
        if self.has_implicit_tls:
            return smtplib.SMTP_SSL(self.host, self.port, timeout=TIMEOUT_S, context=self.tls_context)
        return smtplib.SMTP(self.host, self.port, timeout=TIMEOUT_S)

    def _start_session(self, connection: smtplib.SMTP) -> None:
        connection.ehlo_or_helo_if_needed()
        if not self.has_implicit_tls and (connection.has_extn("starttls") or not is_loopback(self.host)):
            connection.starttls(context=self.tls_context)
        user = get_settings().smtp_user
        if user:
            connection.login(user, get_settings().get_required("smtp_password"))

    def _send_copy(self, connection: smtplib.SMTP, message: Message, address: str) -> str | None:
        email = EmailMessage()
        email["From"] = formataddr(("Moodline", self.from_address))
        email["To"] = address
        email["Subject"] = SUBJECTS[message.urgency]
        email["Date"] = formatdate(usegmt=True)
        email["Message-ID"] = make_msgid(domain=self.from_address.rpartition("@")[2])
        email["Auto-Submitted"] = "auto-generated"
        email.set_content(f"{SUBJECTS[message.urgency]}.\n\nUrgency: {message.urgency}\n\n{message.link}\n", cte="7bit")
        try:
            connection.send_message(email)
        except smtplib.SMTPRecipientsRefused as error:
            return f"the mail server rejected the address with code {error.recipients[address][0]}."
        except smtplib.SMTPDataError as error:
            return _describe_error(error)
        return None


def _describe_error(error: OSError) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"the mail server's certificate is not trusted ({error.verify_message})."
        case ssl.SSLError():
            return "the TLS handshake failed. Use smtps:// for implicit TLS (port 465), and smtp:// for STARTTLS."
        case smtplib.SMTPAuthenticationError():
            return "the mail server rejected the user name or the password."
        case smtplib.SMTPNotSupportedError():
            return "the mail server does not offer STARTTLS, or does not offer authentication."
        case smtplib.SMTPResponseException():
            return f"the mail server answered with code {error.smtp_code}."
    return f"the mail server cannot be reached ({type(error).__name__})."


def get_email_sender(db: Session) -> EmailSender | None:
    """Return the configured sender, or None. Raise MoodlineError if its settings are invalid.

    The demo's Mailpit reaches nobody, so it counts only while every account is a demo account.
    """
    settings = get_settings()
    if settings.smtp_url:
        return _build_sender(settings.smtp_url, settings.get_required("smtp_from"))
    if settings.demo_smtp_url and db.scalar(select(func.bool_and(Account.is_demo))):
        return _build_sender(settings.demo_smtp_url, DEMO_SENDER)
    return None


@cache
def _build_sender(url: str, from_address: str) -> EmailSender:
    settings = get_settings()
    settings.get_required("public_url")
    if settings.smtp_user and not (settings.smtp_user + settings.get_required("smtp_password")).isascii():
        raise MoodlineError("MOODLINE_SMTP_USER and MOODLINE_SMTP_PASSWORD must be ASCII.")
    try:
        from_address = parse_email_address(from_address)
    except ValueError as error:
        raise MoodlineError(f"MOODLINE_SMTP_FROM: {error}.") from None
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in DEFAULT_PORTS and parts.hostname and "@" not in url:
            port = parts.port or DEFAULT_PORTS[parts.scheme]
            tls_context = create_tls_context(settings.ca_file)
            return EmailSender(parts.hostname, port, parts.scheme == "smtps", from_address, tls_context)
    raise MoodlineError(
        "MOODLINE_SMTP_URL must be smtp://HOST[:PORT] for STARTTLS or smtps://HOST[:PORT] for implicit TLS. "
        "Credentials go in MOODLINE_SMTP_USER and MOODLINE_SMTP_PASSWORD."
    )
