"""Browser sessions. The cookie is random and its digest is a row, so a session can be revoked immediately."""

import hmac
from collections.abc import Callable
from datetime import timedelta

from fastapi import Request, Response
from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from moodline.db.engine import open_transaction
from moodline.db.models import Account, SignIn, get_utc_now
from moodline.domain.accounts import activate_account
from moodline.infra.crypto.tokens import generate_token, hash_token
from moodline.infra.web.errors import ApiError
from moodline.settings import get_settings

SESSION_COOKIE = "moodline"


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    """Set an HTTP-only, same-site cookie."""
    is_secure = request.url.scheme == "https"
    response.set_cookie(_get_cookie_name(request, name), value, httponly=True, samesite="lax", secure=is_secure)


def get_cookie(request: Request, name: str = SESSION_COOKIE) -> str:
    """Return a cookie's value, or an empty string."""
    return request.cookies.get(_get_cookie_name(request, name), "")


def _get_cookie_name(request: Request, name: str) -> str:
    # A sibling host cannot overwrite a cookie that has this prefix.
    return f"__Host-{name}" if request.url.scheme == "https" else name


def start_session(db: Session, account: Account, request: Request, build_response: Callable[[], Response]) -> Response:
    """Start a session. The response is built afterwards, so that its forms carry the new session's CSRF token."""
    db.execute(
        delete(SignIn).where(or_(SignIn.expires_at < get_utc_now(), SignIn.digest == hash_token(get_cookie(request))))
    )
    activate_account(db, account)
    token = generate_token("mls")
    lifetime = timedelta(hours=get_settings().session_hours)
    db.add(SignIn(digest=hash_token(token), account_id=account.id, expires_at=get_utc_now() + lifetime))
    request.state.new_session_token = token
    response = build_response()
    set_cookie(request, response, SESSION_COOKIE, token)
    return response


def end_session(db: Session, request: Request) -> None:
    """Delete the request's session."""
    db.execute(delete(SignIn).filter_by(digest=hash_token(get_cookie(request))))


def find_session_account(db: Session, request: Request) -> Account | None:
    """Return the account of the request's session and reset its idle timer, or return None."""
    if not get_cookie(request):
        return None
    idle_since = get_utc_now() - timedelta(minutes=get_settings().idle_minutes)
    touch_session = (
        update(SignIn)
        .filter_by(digest=hash_token(get_cookie(request)))
        .where(SignIn.expires_at > get_utc_now(), SignIn.used_at > idle_since)
    )
    with (
        open_transaction() as separate_db
    ):  # A separate transaction, so that a slow request does not hold the row's lock.
        account_id = separate_db.scalar(touch_session.values(used_at=get_utc_now()).returning(SignIn.account_id))
    return db.scalar(select(Account).filter_by(id=account_id, disabled_at=None))


def compute_csrf_token(request: Request) -> str:
    """Return the CSRF token of the request's session."""
    return hash_token(f"csrf {getattr(request.state, 'new_session_token', get_cookie(request))}")


def require_same_origin(request: Request) -> None:
    """Raise ApiError 403 if the browser reports a cross-site request."""
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise ApiError(403, "csrf", "The request came from another site.")


def require_csrf(request: Request, token: str) -> None:
    """Raise ApiError 403 unless the request is same-origin and token is its session's CSRF token."""
    require_same_origin(request)
    if not hmac.compare_digest(token.encode(), compute_csrf_token(request).encode()):
        raise ApiError(403, "csrf", "The form has expired. Reload the page and try again.")
