"""Account administration, and each account's own tokens and password. Nobody changes their own roles."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Account, ApiToken, get_utc_now
from moodline.domain import accounts
from moodline.domain.alerts.scheduling import notify_after_account_change
from moodline.domain.revocation_log import record_revocation, record_spent_secrets
from moodline.domain.roles import Role
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline.settings import get_settings
from moodline_records.accounts.schemas import AccountCreate, AccountOut, InvitationOut
from moodline_records.auth import credentials
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.web.pagination import Page, Pager


def list_accounts(db: Session, pager: Pager) -> Page[AccountOut]:
    """Return a page of all accounts, by name."""
    return pager.fetch_page(db, select(Account), [Account.name], AccountOut.model_validate)


def load_account_names(db: Session, account_ids: Collection[UUID]) -> dict[UUID, str]:
    """Return each account's name, by id."""
    return dict(db.execute(select(Account.id, Account.name).where(Account.id.in_(account_ids))).all())


def create_account(db: Session, body: AccountCreate) -> InvitationOut:
    """Create an account, and return its invitation."""
    acquire_advisory_lock(db, "accounts")
    account = accounts.create_account(db, body.name, body.roles, body.oidc_subject)
    account.email = body.email
    _audit_roles(db, account)
    return _build_invitation(db, account)


def set_roles(db: Session, principal: Principal, account_id: UUID, roles: Collection[Role]) -> AccountOut:
    """Replace another account's roles."""
    account = _get_other_account(db, principal, account_id)
    for role in set(account.roles) - set(roles):
        record_revocation(db, "role", account_id, role)
    account.roles = sorted(set(roles))
    notify_after_account_change(db, account_id)
    _audit_roles(db, account)
    return AccountOut.model_validate(account)


def set_email(db: Session, account_id: UUID, address: str | None) -> AccountOut:
    """Set where the account's alerts are emailed."""
    account = _get_account(db, account_id)
    account.email = address
    get_audit_scope(db).object_id = account_id
    notify_after_account_change(db, account_id)
    return AccountOut.model_validate(account)


def disable_account(db: Session, principal: Principal, account_id: UUID) -> AccountOut:
    """Disable another account, and revoke its sessions and tokens."""
    account = _get_other_account(db, principal, account_id)
    accounts.disable_account(db, account)
    return AccountOut.model_validate(account)


def reset_account(db: Session, principal: Principal, account_id: UUID) -> InvitationOut:
    """Enable another account, revoke all its credentials, and return a new invitation."""
    account = _get_other_account(db, principal, account_id)
    account.disabled_at = None
    account.activated_at = None
    notify_after_account_change(db, account_id)
    accounts.revoke_access(db, account)
    return _build_invitation(db, account)


def list_tokens(db: Session, principal: Principal) -> Sequence[ApiToken]:
    """Return the principal's unexpired API tokens, oldest first."""
    query = select(ApiToken).where(ApiToken.account_id == principal.account.id, ApiToken.expires_at > get_utc_now())
    return db.scalars(query.order_by(ApiToken.created_at)).all()


def create_token(db: Session, principal: Principal, label: str, roles: set[Role], lifetime: timedelta) -> str:
    """Return a new API token. Raise ApiError 403 unless the principal's account has all of roles."""
    if not roles <= set(principal.account.roles):
        raise ApiError(403, "forbidden", "A token can have only roles that you have.")
    return accounts.issue_token(db, principal.account, label, roles, lifetime)


def revoke_token(db: Session, principal: Principal, token_id: UUID) -> None:
    """Revoke one of the principal's API tokens."""
    statement = delete(ApiToken).filter_by(id=token_id, account_id=principal.account.id).returning(ApiToken.digest)
    record_spent_secrets(db, db.scalars(statement).all())


def change_password(db: Session, principal: Principal, password: str, code: str, new_password: str) -> list[str]:
    """Set the principal's password, revoke their sessions and tokens, and return new recovery codes."""
    account = principal.account
    db.refresh(account, with_for_update={"key_share": True})
    if not credentials.verify_credentials(db, account, password, code):
        raise ApiError(403, "forbidden", "The password or code is wrong. Each code works once.")
    record_spent_secrets(db, [account.password_hash])
    credentials.set_password(account, new_password)
    accounts.revoke_access(db, account)
    return credentials.generate_recovery_codes(account)


def _audit_roles(db: Session, account: Account) -> None:
    get_audit_scope(db).object_id = f"{account.id} {','.join(account.roles)}"


def _get_account(db: Session, account_id: UUID) -> Account:
    account = db.get(Account, account_id)
    if account is None:
        raise build_not_found_error("account")
    return account


def _get_other_account(db: Session, principal: Principal, account_id: UUID) -> Account:
    if account_id == principal.account.id:
        raise ApiError(403, "forbidden", "You cannot change your own account's access. Ask another administrator.")
    return _get_account(db, account_id)


def _build_invitation(db: Session, account: Account) -> InvitationOut:
    link = None
    if not account.oidc_subject:
        link = get_settings().get_required("public_url").rstrip("/") + accounts.issue_invitation(db, account)
    return InvitationOut(account=AccountOut.model_validate(account), link=link)
