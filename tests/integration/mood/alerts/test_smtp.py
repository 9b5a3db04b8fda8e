import ssl
from dataclasses import replace
from uuid import uuid4

import pytest

from moodline.transport_security import create_tls_context
from moodline_cli.local_stack.home import find_free_port
from moodline_mood.alerts import smtp
from moodline_mood.alerts.messages import Message, Urgency
from tests.support.mailpit import Mailpit

pytestmark = pytest.mark.local


def send_test_message(sender):
    (error,) = sender.send_message(Message("test", Urgency.TEST, "/"), {uuid4(): "someone@clinic.example"}).values()
    return error


@pytest.mark.parametrize("has_implicit_tls", [False, True])
def test_email_sender_verifies_tls_certificate(home, has_implicit_tls):
    server = Mailpit()
    server.start(home, "--smtp-require-tls" if has_implicit_tls else "--smtp-require-starttls")
    try:
        context = create_tls_context(home.ca_file)
        sender = smtp.EmailSender("127.0.0.1", server.smtp_port, has_implicit_tls, "a@clinic.example", context)
        assert send_test_message(sender) is None
        assert "not trusted" in send_test_message(replace(sender, tls_context=ssl.create_default_context()))
        assert "cannot be reached" in send_test_message(replace(sender, port=find_free_port()))
    finally:
        server.kill()


def test_email_sender_rejects_remote_server_without_starttls(home, mailpit, monkeypatch):
    monkeypatch.setattr(smtp, "is_loopback", lambda host: False)
    monkeypatch.setattr(smtp.smtplib.SMTP, "has_extn", lambda connection, name: False)
    sender = smtp.EmailSender(
        "127.0.0.1", mailpit.smtp_port, False, "a@clinic.example", create_tls_context(home.ca_file)
    )
    assert "does not offer STARTTLS" in send_test_message(sender)
