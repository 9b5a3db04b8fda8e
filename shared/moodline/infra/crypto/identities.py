"""The age identities in a key file."""

import pyrage
from pyrage import x25519

from moodline.infra.crypto.keys import KeyUnavailableError, load_keys


def load_identities(kind: str) -> list[x25519.Identity]:
    """Return the age identities of a kind of key, newest first. Raise KeyUnavailableError if malformed."""
    try:
        return [x25519.Identity.from_str(key) for key in load_keys(kind)]
    except pyrage.IdentityError:
        raise KeyUnavailableError(f"An {kind} key must be an age identity (AGE-SECRET-KEY-1...).") from None
