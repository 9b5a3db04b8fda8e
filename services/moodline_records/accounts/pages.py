"""The pages for one's own account, and for administering accounts."""

from datetime import timedelta
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Form, Request, Response

from moodline.domain.roles import Role
from moodline.infra.web.errors import Line
from moodline.settings import get_settings
from moodline_records.accounts import service
from moodline_records.accounts.permissions import (
    CanCreateAccount,
    CanCreateToken,
    CanDisableAccount,
    CanReadOwnAccount,
    CanResetAccount,
    CanRevokeToken,
    CanSetCredentials,
    CanSetEmail,
    CanSetOwnEmail,
    CanSetRoles,
    CanSignOut,
    CanViewAccountsPage,
)
from moodline_records.accounts.schemas import AccountCreate, EmailAddress, InvitationOut
from moodline_records.auth import credentials, sessions
from moodline_records.auth.policy import Database
from moodline_records.web.pagination import Pagination
from moodline_records.web.rendering import FormText, redirect_to, render_page

router = APIRouter(include_in_schema=False)
RolesField = Annotated[list[Role], Form(min_length=1, max_length=len(Role))]
EmailField = Annotated[EmailAddress | None, Form()]


@router.get("/account")
def show_own_account(request: Request, db: Database, principal: CanReadOwnAccount) -> Response:
    """Show the caller's email address, tokens and password form."""
    digests = principal.account.recovery_digests
    return render_page(
        request,
        "account",
        email=principal.account.email,
        recovery_codes=None if digests is None else len(digests),
        tokens=service.list_tokens(db, principal),
    )


@router.post("/sign-out")
def sign_out(request: Request, db: Database, principal: CanSignOut) -> Response:
    """End the browser's session."""
    sessions.end_session(db, request)
    return redirect_to("/sign-in")


@router.post("/tokens")
def create_token(
    request: Request,
    db: Database,
    principal: CanCreateToken,
    label: Annotated[Line, Form()],
    roles: RolesField,
    days: Annotated[int, Form(ge=1, le=365)],
) -> Response:
    """Create an API token, and show it once."""
    token = service.create_token(db, principal, label, set(roles), timedelta(days))
    advice = "Keep it as you would a password."
    return render_page(request, "secrets", title="Your token", advice=advice, secrets=[token], back="/account")


@router.post("/tokens/{id}/revoke")
def revoke_token(id: UUID, db: Database, principal: CanRevokeToken) -> Response:
    """Revoke one of the caller's tokens."""
    service.revoke_token(db, principal, id)
    return redirect_to("/account")


@router.post("/credentials")
def change_credentials(
    request: Request,
    db: Database,
    principal: CanSetCredentials,
    password: FormText,
    code: FormText,
    new_password: FormText,
) -> Response:
    """Change the caller's password, and show new recovery codes in a new session."""
    credentials.count_guess(request, principal.account.name, principal.account)
    codes = service.change_password(db, principal, password, code, new_password)
    return sessions.start_session(
        db, principal.account, request, lambda: render_page(request, "secrets", title="Recovery codes", secrets=codes)
    )


@router.post("/account/email")
def set_own_email(db: Database, principal: CanSetOwnEmail, email: EmailField = None) -> Response:
    """Set the caller's email address."""
    service.set_email(db, principal.account.id, email)
    return redirect_to("/account")


@router.get("/accounts")
def show_accounts(request: Request, db: Database, principal: CanViewAccountsPage, pager: Pagination) -> Response:
    """Show all accounts."""
    return render_page(
        request, "accounts", accounts=service.list_accounts(db, pager), roles=Role, oidc=get_settings().oidc_issuer
    )


def _render_invitation(request: Request, invitation: InvitationOut) -> Response:
    if invitation.link is None:
        return redirect_to("/accounts")
    return render_page(
        request,
        "secrets",
        title=f"Link for {invitation.account.name}",
        advice="Give it to them alone. It works once, for 3 days.",
        secrets=[invitation.link],
        back="/accounts",
    )


@router.post("/accounts")
def add_account(
    request: Request,
    db: Database,
    principal: CanCreateAccount,
    name: Annotated[Line, Form()],
    roles: RolesField,
    oidc_subject: Annotated[Line | None, Form()] = None,
    email: EmailField = None,
) -> Response:
    """Create an account, and show its invitation link."""
    body = AccountCreate(name=name, roles=roles, oidc_subject=oidc_subject, email=email)
    return _render_invitation(request, service.create_account(db, body))


@router.post("/accounts/{id}/email")
def set_email(id: UUID, db: Database, principal: CanSetEmail, email: EmailField = None) -> Response:
    """Set an account's email address."""
    service.set_email(db, id, email)
    return redirect_to("/accounts")


@router.post("/accounts/{id}/roles")
def set_roles(id: UUID, db: Database, principal: CanSetRoles, roles: RolesField) -> Response:
    """Replace an account's roles."""
    service.set_roles(db, principal, id, roles)
    return redirect_to("/accounts")


@router.post("/accounts/{id}/disable")
def disable_account(id: UUID, db: Database, principal: CanDisableAccount) -> Response:
    """Disable an account."""
    service.disable_account(db, principal, id)
    return redirect_to("/accounts")


@router.post("/accounts/{id}/reset")
def reset_account(id: UUID, request: Request, db: Database, principal: CanResetAccount) -> Response:
    """Reset an account, and show its new invitation link."""
    return _render_invitation(request, service.reset_account(db, principal, id))
