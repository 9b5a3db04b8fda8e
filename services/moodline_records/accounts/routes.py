"""REST routes for accounts."""

from uuid import UUID

from fastapi import APIRouter

from moodline_records.accounts import service
from moodline_records.accounts.permissions import (
    CanCreateAccount,
    CanDisableAccount,
    CanListAccounts,
    CanReadOwnAccount,
    CanResetAccount,
    CanSetEmail,
    CanSetRoles,
)
from moodline_records.accounts.schemas import AccountCreate, AccountOut, EmailChange, InvitationOut, RolesChange
from moodline_records.auth.policy import Database
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1", tags=["accounts"])


@router.get("/me", name="me")
def get_own_account(principal: CanReadOwnAccount) -> AccountOut:
    """Return the caller's account."""
    return AccountOut.model_validate(principal.account)


@router.get("/accounts")
def list_accounts(db: Database, principal: CanListAccounts, pager: Pagination) -> Page[AccountOut]:
    """List all accounts."""
    return service.list_accounts(db, pager)


@router.post("/accounts", status_code=201)
def add_account(body: AccountCreate, db: Database, principal: CanCreateAccount) -> InvitationOut:
    """Create an account, and return its invitation link."""
    return service.create_account(db, body)


@router.put("/accounts/{id}/roles")
def set_roles(id: UUID, body: RolesChange, db: Database, principal: CanSetRoles) -> AccountOut:
    """Replace another account's roles."""
    return service.set_roles(db, principal, id, body.roles)


@router.put("/accounts/{id}/email")
def set_email(id: UUID, body: EmailChange, db: Database, principal: CanSetEmail) -> AccountOut:
    """Set where an account's alerts are emailed."""
    return service.set_email(db, id, body.email)


@router.post("/accounts/{id}/disable")
def disable_account(id: UUID, db: Database, principal: CanDisableAccount) -> AccountOut:
    """Disable another account. Its sessions and tokens end immediately."""
    return service.disable_account(db, principal, id)


@router.post("/accounts/{id}/reset")
def reset_account(id: UUID, db: Database, principal: CanResetAccount) -> InvitationOut:
    """Issue a new invitation, after a lost password or authenticator, or to enable a disabled account."""
    return service.reset_account(db, principal, id)
