"""Ensures that secrets travel only over verified TLS or loopback."""

import ipaddress
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from moodline.errors import MoodlineError


def is_loopback(host: str) -> bool:
    """Return whether host is localhost or a loopback address."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def require_secure_url(url: str, description: str = "The address") -> bool:
    """Return whether url is HTTPS. Raise MoodlineError unless it is that, or HTTP to loopback."""
    with suppress(ValueError, httpx.InvalidURL):
        address = urlsplit(str(httpx.URL(url)))
        host = address.hostname if address.port != 0 else None  # reading the port checks it
        if host and (address.scheme == "https" or (address.scheme == "http" and is_loopback(host))):
            return address.scheme == "https"
    raise MoodlineError(f"{description} must start with https://. Plain http:// is for this machine only.")


def create_tls_context(ca_file: Path | str | None) -> ssl.SSLContext:
    """Return a verifying context that trusts the system's certificate authorities and those in ca_file."""
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def build_transport_options(url: str, ca_file: Path | str | None) -> dict[str, Any]:
    """Return an HTTP client's options for url: trust ca_file too, and use a proxy only for remote HTTPS.

    Raise MoodlineError if url is not secure.
    """
    is_https = require_secure_url(url)
    return {"verify": create_tls_context(ca_file), "trust_env": is_https and not is_loopback(httpx.URL(url).host)}
