"""Authorizes and audits requests. The service does not start unless every route has exactly one policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import Depends, FastAPI, Request
from fastapi.routing import iter_route_contexts
from fastapi.security import HTTPAuthorizationCredentials
from sqlalchemy.orm import Session

from moodline.db.engine import get_engine
from moodline.db.models import Account
from moodline.domain.accounts import authenticate_token
from moodline.domain.alerts.ownership import count_urgent_alerts
from moodline.domain.audit import Action, Actor, record_event
from moodline.domain.roles import Role
from moodline.errors import MoodlineError
from moodline.infra.web.app import HEALTH_PATHS
from moodline.infra.web.errors import ApiError, Bearer, get_client_address
from moodline.infra.web.rate_limit import count_unauthenticated_request
from moodline_records.auth import sessions
from moodline_records.auth.audit_scope import get_audit_scope, record_request
from moodline_records.auth.principal import Principal, get_visible_participant

PUBLIC_PATHS = {
    *HEALTH_PATHS,
    "/openapi.json",
    "/static/{name}",
    "/fhir/metadata",
    "/enter/{token}",
    "/sign-in",
    "/invitations/{token}",
    "/oidc/start",
    "/oidc/callback",
}
FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
API_PREFIXES = ("/v1/", "/fhir")


def _open_session() -> Iterator[Session]:
    with Session(get_engine(), expire_on_commit=False) as db:
        yield db


# A request may need two of the pool's 15 connections, so more concurrent requests could deadlock.
Database = Annotated[Session, Depends(_open_session, scope="function", max_concurrency=7)]
"""The request's session. Its access policy commits it, with the audit events, when the route returns."""


async def _read_csrf_token(request: Request) -> str:
    is_form = request.headers.get("content-type", "").startswith(FORM_TYPES) and not request.url.path.startswith("/v1/")
    return str((await request.form()).get("csrf", "")) if is_form else request.headers.get("x-csrf-token", "")


@dataclass(frozen=True)
class AccessPolicy:
    """A dependency that admits callers who hold one of roles, and audits the request as action."""

    action: Action
    roles: frozenset[Role]
    require_session: bool = False
    """Reject API tokens, so that a stolen one cannot create further credentials."""

    def __call__(
        self, request: Request, db: Database, bearer: Bearer, csrf_token: Annotated[str, Depends(_read_csrf_token)]
    ) -> Iterator[Principal]:
        """Yield the principal. Afterwards commit, or on an exception, roll back and audit the failure."""
        account, granted_roles = _authenticate_caller(request, db, bearer)
        actor = Actor(account_id=account.id if account else None, client=get_client_address(request))
        participant_id = parse_uuid(request.path_params.get("participant_id"))
        object_id = parse_uuid(request.path_params.get("id"))
        if account is None:
            count_unauthenticated_request("records", actor.client)
        try:
            if account is None:
                raise ApiError(401, "unauthenticated", "The token is missing, unknown or expired.")
            if not bearer and request.method != "GET":
                sessions.require_csrf(request, csrf_token)
            principal = Principal(account, actor, self.roles.intersection(granted_roles))
            if not principal.roles:
                raise ApiError(403, "forbidden", f"This needs the role {' or '.join(sorted(self.roles))}.")
            if bearer and self.require_session:
                raise ApiError(
                    403, "forbidden", "This endpoint requires a browser session; API tokens are not accepted."
                )
            if "participant_id" in request.path_params:
                get_visible_participant(db, principal, participant_id)
            scope = get_audit_scope(db)
            scope.participant_id = participant_id
            scope.object_id = object_id
            yield principal
            record_request(db, principal, self.action)
            db.commit()
        except Exception as error:
            db.rollback()
            outcome = error.code if isinstance(error, ApiError) else "failed"
            record_event(db, actor, self.action, participant_id, object_id, outcome)
            db.commit()
            raise


def _authenticate_caller(
    request: Request, db: Session, bearer: HTTPAuthorizationCredentials | None
) -> tuple[Account | None, set[str]]:
    if bearer:
        account, roles = authenticate_token(db, bearer.credentials) or (None, set())
    else:
        account = sessions.find_session_account(db, request)
        roles = set(account.roles if account else ())
    if account:
        # A copy, because an error page is rendered after the session has closed.
        request.state.viewer = {"id": account.id, "name": account.name, "roles": account.roles}
        if not request.url.path.startswith(API_PREFIXES):
            request.state.viewer["urgent_alert_count"] = count_urgent_alerts(db, account.id, roles)
    return account, roles


def require_roles(action: Action, *roles: Role, require_session: bool = False) -> object:
    """Return the dependency for a route's `Annotated[Principal, ...]` parameter."""
    return Depends(AccessPolicy(action, frozenset(roles), require_session), scope="function")


def collect_access_policies(app: FastAPI) -> dict[tuple[str, str], AccessPolicy]:
    """Return the policy of each (method, path). Raise MoodlineError if a route does not have exactly one."""
    policies: dict[tuple[str, str], AccessPolicy] = {}
    for route in iter_route_contexts(app.routes):
        if route.path in PUBLIC_PATHS:
            continue
        dependencies = [dependency.call for dependency in route.dependant.dependencies]
        route_policies = [dependency for dependency in dependencies if isinstance(dependency, AccessPolicy)]
        if len(route_policies) != 1:
            raise MoodlineError(f"The route {route.path} must have exactly one access policy.")
        policies |= {(method, str(route.path)): route_policies[0] for method in route.methods or ()}
    return policies


def parse_uuid(text: str | None) -> UUID | None:
    """Return text as a UUID, or None if it is not one."""
    try:
        return UUID(text) if text else None
    except ValueError:
        return None
