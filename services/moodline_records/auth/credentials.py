"""Passwords, the second factor and recovery codes."""

import time
import unicodedata
from functools import cache

import pyotp
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from fastapi import Request
from sqlalchemy.orm import Session

from moodline.db.models import Account
from moodline.domain.revocation_log import record_spent_secrets
from moodline.infra.crypto.field_encryption import decrypt_field, encrypt_field
from moodline.infra.crypto.tokens import generate_code, hash_code
from moodline.infra.web.errors import ApiError, get_client_address
from moodline.infra.web.rate_limit import count_attempt, get_source_network

MIN_PASSWORD_LENGTH = 15
MIN_DISTINCT_CHARACTERS = 6
RECOVERY_CODE_COUNT = 10
MAX_GUESSES = 10
_hasher = PasswordHasher()


def _normalize_password(password: str) -> str:
    return unicodedata.normalize("NFKC", password)  # keyboards differ in how they compose accents


@cache
def _get_dummy_hash() -> str:
    return _hasher.hash(generate_code())


def set_password(account: Account, password: str) -> None:
    """Store the password's hash. Raise ApiError 422 if it is weak."""
    if (
        len(password) < MIN_PASSWORD_LENGTH
        or len(set(password)) < MIN_DISTINCT_CHARACTERS
        or account.name in password.casefold()
    ):
        rule = f"at least {MIN_PASSWORD_LENGTH} characters, varied, and without your account's name"
        raise ApiError(422, "weak_password", f"A password needs {rule}. A few unrelated words will do.")
    account.password_hash = _hasher.hash(_normalize_password(password))


def set_second_factor(account: Account, secret: str, code: str) -> None:
    """Store the TOTP secret. Raise ApiError 422 unless code is its current code."""
    account.sealed_totp_secret = encrypt_field(secret)
    account.totp_step = None
    if not _consume_totp(account, code):
        raise ApiError(422, "wrong_code", "That is not the code that the authenticator shows. Check the phone's clock.")


def generate_recovery_codes(account: Account) -> list[str]:
    """Replace the account's recovery codes, and return the new ones."""
    codes = [generate_code() for _ in range(RECOVERY_CODE_COUNT)]
    account.recovery_digests = [hash_code(code) for code in codes]
    return codes


def count_guess(request: Request, name: str, account: Account | None) -> str:
    """Count an attempt at name's credentials from the request's source, and return the counter's key.

    The key includes the source, so that nobody can lock another person out, and the stored password, so that a reset
    starts a new count. Raise a 429 beyond MAX_GUESSES.
    """
    source = get_source_network(get_client_address(request))
    counter_key = f"sign in {name.strip().casefold()} {source} {account and account.password_hash}"
    count_attempt(counter_key, MAX_GUESSES)
    return counter_key


def verify_credentials(db: Session, account: Account | None, password: str, code: str) -> bool:
    """Return whether password and code are the account's, taking as long if account is None.

    The code is consumed, so the caller must hold the lock on the account's row.
    """
    try:
        _hasher.verify((account and account.password_hash) or _get_dummy_hash(), _normalize_password(password))
    except VerificationError:
        return False
    if account is None or account.disabled_at:
        return False
    unused_digests = account.recovery_digests or []
    if hash_code(code) in unused_digests:
        account.recovery_digests = [digest for digest in unused_digests if digest != hash_code(code)]
        record_spent_secrets(db, [hash_code(code)])
        return True
    return _consume_totp(account, code)


def _consume_totp(account: Account, code: str) -> bool:
    totp = pyotp.TOTP(str(decrypt_field(account.sealed_totp_secret)))
    current_step = int(time.time() // 30)
    for step in (current_step - 1, current_step, current_step + 1):
        if step > (account.totp_step or 0) and pyotp.utils.strings_equal(
            totp.generate_otp(step), code.replace(" ", "")
        ):
            account.totp_step = step
            return True
    return False
