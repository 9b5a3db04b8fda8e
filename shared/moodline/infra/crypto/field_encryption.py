"""Encrypts names, record numbers, notes and second factors with the records key before they reach Postgres."""

from cryptography.fernet import Fernet, MultiFernet

from moodline.errors import MoodlineError
from moodline.infra.crypto.keys import load_keys


def load_records_keys() -> list[Fernet]:
    """Return the records keys, newest first. Raise MoodlineError if one is malformed."""
    try:
        return [Fernet(key) for key in load_keys("records")]
    except ValueError:
        raise MoodlineError("A records key must be 32 random bytes in URL-safe Base64.") from None


def encrypt_field(text: str | None) -> str | None:
    """Return text encrypted with the newest key, or None for None."""
    return None if text is None else load_records_keys()[0].encrypt(text.encode()).decode()


def decrypt_field(ciphertext: str | None, max_age_s: int | None = None) -> str | None:
    """Return the plaintext, or None for None. Raise InvalidToken if it is older than max_age_s or no key fits."""
    return None if ciphertext is None else MultiFernet(load_records_keys()).decrypt(ciphertext, max_age_s).decode()
