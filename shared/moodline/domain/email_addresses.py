"""Validation of email addresses."""

from contextlib import suppress
from email.errors import HeaderParseError
from email.headerregistry import Address

MAX_ADDRESS_LENGTH = 254


def parse_email_address(text: str) -> str:
    """Return text as one bare ASCII address, or raise ValueError."""
    with suppress(ValueError, IndexError, HeaderParseError):
        address = Address(addr_spec=text.strip())
        if address.username and address.domain and text.isascii() and len(text) <= MAX_ADDRESS_LENGTH:
            return address.addr_spec
    raise ValueError("give one email address, such as name@clinic.example")
