"""Random secrets that are shown once and stored as digests. They are too long to guess, so SHA-256 is enough."""

import hashlib
import re
import secrets

CODE_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's base 32, which has no look-alikes


def hash_token(secret: str) -> str:
    """Return the digest that is stored for secret."""
    return hashlib.sha256(secret.encode()).hexdigest()


def generate_token(prefix: str) -> str:
    """Return a 256-bit token whose prefix identifies its kind."""
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def generate_code() -> str:
    """Return an 80-bit code for typing by hand, in four groups of four characters."""
    return "-".join("".join(secrets.choice(CODE_LETTERS) for _ in range(4)) for _ in range(4))


def hash_code(code: str) -> str:
    """Return the digest of a code, ignoring case, separators and look-alike characters."""
    return hash_token(re.sub(r"[^0-9A-Z]", "", code.upper()).translate(str.maketrans("OIL", "011")))


def build_enrolment_link(ingest_url: str, code: str) -> str:
    """Return the URL for an enrolment QR code. The code is its fragment, which browsers do not send."""
    return f"{ingest_url}#{code}"
