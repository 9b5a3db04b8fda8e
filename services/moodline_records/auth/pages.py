"""The sign-in pages, which are the only ones that an unauthenticated client may request."""

from typing import Annotated

import pyotp
import segno
from cryptography.fernet import InvalidToken
from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import Account, Invitation, get_utc_now
from moodline.domain import audit
from moodline.domain.accounts import find_account, format_ticket, revoke_access
from moodline.domain.audit import Action, Actor
from moodline.infra.crypto.field_encryption import decrypt_field, encrypt_field
from moodline.infra.crypto.tokens import hash_token
from moodline.infra.web.errors import ApiError, get_client_address
from moodline.infra.web.rate_limit import count_unauthenticated_request, reset_attempts
from moodline.settings import get_settings
from moodline_records.auth import credentials, oidc, sessions
from moodline_records.auth.policy import Database
from moodline_records.web.rendering import FormText, redirect_to, render_page

router = APIRouter(include_in_schema=False)
FORM_LIFETIME_S = 3600


def _count_anonymous_request(request: Request) -> Actor:
    if request.method == "POST":
        sessions.require_same_origin(request)
    client = get_client_address(request)
    count_unauthenticated_request("sign-in", client)
    return Actor(client=client)


AnonymousActor = Annotated[Actor, Depends(_count_anonymous_request)]


def _complete_sign_in(db: Session, account: Account, request: Request, response: Response) -> Response:
    sessions.start_session(db, account, request, lambda: response)
    audit.record_event(db, Actor(account.id, client=get_client_address(request)), Action.SIGN_IN)
    db.commit()
    return response


def _audit_rejection(db: Session, actor: Actor, action: Action, account: Account | None) -> None:
    db.rollback()
    audit.record_event(db, actor, action, object_id=account.id if account else None, outcome="refused")
    db.commit()


def _render_sign_in_form(request: Request, problem: str | None = None) -> Response:
    return render_page(request, "sign_in", 401 if problem else 200, problem=problem, oidc=get_settings().oidc_issuer)


@router.get("/sign-in")
def show_sign_in_form(request: Request) -> Response:
    """Show the sign-in form."""
    return _render_sign_in_form(request)


@router.post("/sign-in")
def sign_in(
    request: Request,
    db: Database,
    actor: AnonymousActor,
    name: FormText = "",
    password: FormText = "",
    code: FormText = "",
) -> Response:
    """Start a session if the name, password and code are right."""
    account = find_account(db, name)
    counter_key = credentials.count_guess(request, name, account)
    if account:
        db.refresh(account, with_for_update={"key_share": True})
    if not credentials.verify_credentials(db, account, password, code) or account is None:
        _audit_rejection(db, actor, Action.SIGN_IN, account)
        return _render_sign_in_form(request, "The name, password or code is wrong. Each code works once.")
    reset_attempts(counter_key)
    return _complete_sign_in(db, account, request, redirect_to("/"))


@router.get("/enter/{token}")
def enter_demo(token: str, request: Request, db: Database, actor: AnonymousActor) -> Response:
    """Start a session from a ticket, which only `moodline demo` issues, for its own accounts."""
    return _complete_sign_in(db, _load_invited_account(db, actor, format_ticket(token)), request, redirect_to("/"))


def _load_invited_account(db: Session, actor: Actor, token: str) -> Account:
    query = (
        select(Account)
        .join(Invitation)
        .where(Invitation.digest == hash_token(token), Invitation.expires_at > get_utc_now())
    )
    account = db.scalar(query.where(Account.disabled_at.is_(None)).with_for_update(of=Invitation))
    if account:
        return account
    _audit_rejection(db, actor, Action.CREDENTIALS_SET, None)
    raise ApiError(404, "not_found", "This link was used already or has expired. Ask an administrator for another.")


def _render_invitation_form(request: Request, account: Account, secret: str, problem: str | None = None) -> Response:
    url = pyotp.TOTP(secret).provisioning_uri(account.name, issuer_name="Moodline")
    context = {
        "secret": secret,
        "encrypted_secret": encrypt_field(f"totp {secret}"),
        "qr": segno.make(url).svg_data_uri(scale=5, light="white"),
    }
    return render_page(request, "invitation", 422 if problem else 200, name=account.name, problem=problem, **context)


@router.get("/invitations/{token}")
def show_invitation_form(token: str, request: Request, db: Database, actor: AnonymousActor) -> Response:
    """Show the form that sets a password and a second factor."""
    return _render_invitation_form(request, _load_invited_account(db, actor, token), pyotp.random_base32())


@router.post("/invitations/{token}")
def accept_invitation(
    token: str,
    request: Request,
    db: Database,
    actor: AnonymousActor,
    encrypted_secret: FormText = "",
    password: FormText = "",
    code: FormText = "",
) -> Response:
    """Set the account's credentials, and show its recovery codes."""
    account = _load_invited_account(db, actor, token)
    try:
        purpose, secret = str(decrypt_field(encrypted_secret, FORM_LIFETIME_S)).split(" ")
        if purpose != "totp":  # No other value encrypted with the records key may be shown here.
            raise InvalidToken
    except InvalidToken, ValueError:
        return _render_invitation_form(
            request, account, pyotp.random_base32(), "The form has expired. Scan the new code."
        )
    try:
        credentials.set_password(account, password)
        credentials.set_second_factor(account, secret, code)
    except ApiError as error:
        return _render_invitation_form(request, account, secret, str(error))
    revoke_access(db, account)
    audit.record_event(db, Actor(account.id, client=actor.client), Action.CREDENTIALS_SET)
    return _complete_sign_in(
        db,
        account,
        request,
        render_page(request, "secrets", title="Recovery codes", secrets=credentials.generate_recovery_codes(account)),
    )


@router.get("/oidc/start")
def start_oidc(request: Request, actor: AnonymousActor) -> Response:
    """Redirect to the identity provider."""
    url, cookie = oidc.start_authorization()
    response = redirect_to(url)
    sessions.set_cookie(request, response, oidc.COOKIE, cookie)
    return response


@router.get(oidc.CALLBACK)
def finish_oidc(request: Request, db: Database, actor: AnonymousActor, code: str = "", state: str = "") -> Response:
    """Start a session for the account whose subject the identity provider confirms."""
    subject = oidc.verify_callback(code, state, sessions.get_cookie(request, oidc.COOKIE))
    query = select(Account).filter_by(oidc_subject=subject, disabled_at=None)
    account = db.scalar(query) if subject else None
    if account is None:
        _audit_rejection(db, actor, Action.SIGN_IN, None)
        return _render_sign_in_form(request, "The identity provider did not confirm anyone who has an account here.")
    response = redirect_to("/")
    sessions.set_cookie(request, response, oidc.COOKIE, "")
    return _complete_sign_in(db, account, request, response)
