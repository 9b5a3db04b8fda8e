"""Staff accounts, their invitations and their API tokens."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from moodline.db.models import Account, ApiToken, Invitation, SignIn, get_utc_now
from moodline.domain.alerts.scheduling import notify_after_account_change
from moodline.domain.revocation_log import record_revocation, record_spent_secrets
from moodline.domain.roles import Role
from moodline.errors import MoodlineError
from moodline.infra.crypto.tokens import generate_token, hash_token

INVITATION_LIFETIME = timedelta(days=3)


def find_account(db: Session, name: str) -> Account | None:
    """Return the account with this name, ignoring case, or None."""
    return db.scalar(select(Account).where(Account.name == name.strip().casefold())) if name.isprintable() else None


def get_enabled_account(db: Session, name: str) -> Account:
    """Return the account with this name. Raise MoodlineError if it is missing or disabled."""
    account = find_account(db, name)
    if account is None or account.disabled_at:
        raise MoodlineError(f"There is no account named {name}, or it is disabled.")
    return account


def create_account(db: Session, name: str, roles: Collection[Role], oidc_subject: str | None = None) -> Account:
    """Add and return an account. Raise MoodlineError if name is invalid, or it or oidc_subject is in use."""
    if not name.strip() or not name.isprintable() or "/" in name:
        raise MoodlineError("An account's name must be printable text without a slash.")
    if find_account(db, name):
        raise MoodlineError(f"An account named {name} exists already.")
    if oidc_subject and db.scalar(select(Account).filter_by(oidc_subject=oidc_subject)):
        raise MoodlineError("Another account has this OpenID subject.")
    account = Account(name=name.strip().casefold(), roles=sorted(set(roles)), oidc_subject=oidc_subject)
    db.add(account)
    db.flush()
    return account


def activate_account(db: Session, account: Account) -> None:
    """Record that the account's owner can use it. From then on it can own alerts."""
    if account.activated_at is None:
        account.activated_at = get_utc_now()
        notify_after_account_change(db, account.id)


def revoke_access(db: Session, account: Account) -> None:
    """Revoke the account's tokens, invitations and sessions."""
    for table in (ApiToken, Invitation):
        record_spent_secrets(
            db, db.scalars(delete(table).filter_by(account_id=account.id).returning(table.digest)).all()
        )
    db.execute(delete(SignIn).filter_by(account_id=account.id))


def disable_account(db: Session, account: Account) -> None:
    """Revoke all of the account's access, and notify the new owners of its alerts."""
    account.disabled_at = get_utc_now()
    record_revocation(db, "account", account.id)
    revoke_access(db, account)
    notify_after_account_change(db, account.id)


def clear_credentials(account: Account) -> None:
    """Remove the account's password, second factor and recovery codes."""
    account.activated_at = None
    account.password_hash = None
    account.sealed_totp_secret = None
    account.recovery_digests = None


def issue_invitation(db: Session, account: Account) -> str:
    """Revoke the account's credentials, and return the path of a single-use link that sets new ones."""
    revoke_access(db, account)
    record_spent_secrets(db, [account.password_hash])
    clear_credentials(account)
    token = generate_token("mli")
    db.add(Invitation(digest=hash_token(token), account_id=account.id, expires_at=get_utc_now() + INVITATION_LIFETIME))
    return f"/invitations/{token}"


def format_ticket(token: str) -> str:
    """Return the secret that is hashed for a sign-in ticket. Its slash keeps it from matching an invitation."""
    return f"enter/{token}"


def issue_ticket(db: Session, account: Account, lifetime: timedelta) -> str:
    """Return the path of a link that signs the account in without a password. Only the demo uses it."""
    activate_account(db, account)
    token = generate_token("mle")
    db.add(
        Invitation(digest=hash_token(format_ticket(token)), account_id=account.id, expires_at=get_utc_now() + lifetime)
    )
    return f"/enter/{token}"


def issue_token(db: Session, account: Account, label: str, roles: Collection[str], lifetime: timedelta) -> str:
    """Return a new API token for the account, limited to roles."""
    activate_account(db, account)
    token = generate_token("mla")
    db.add(
        ApiToken(
            account_id=account.id,
            digest=hash_token(token),
            label=label,
            roles=sorted(roles),
            expires_at=get_utc_now() + lifetime,
        )
    )
    return token


def authenticate_token(db: Session, token: str) -> tuple[Account, set[str]] | None:
    """Return the token's account and the roles that both still have, or None if the token is not valid."""
    query = (
        select(Account, ApiToken.roles)
        .join(ApiToken)
        .where(ApiToken.digest == hash_token(token), ApiToken.expires_at > get_utc_now())
    )
    row = db.execute(query.where(Account.disabled_at.is_(None))).first()
    if row is None:
        return None
    account, token_roles = row
    return account, set(account.roles) & set(token_roles)
