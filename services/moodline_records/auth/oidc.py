"""OpenID Connect's authorization code flow, with state, nonce and PKCE.

The provider only identifies a subject. Roles come from the Moodline account that has that subject.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from authlib.oidc.core import CodeIDToken
from cryptography.fernet import InvalidToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from moodline.infra.crypto.field_encryption import decrypt_field, encrypt_field
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline.settings import get_settings
from moodline.transport_security import build_transport_options

CALLBACK = "/oidc/callback"
COOKIE = "moodline-oidc"
STATE_LIFETIME_S = 600
CLOCK_LEEWAY_S = 60
ALGORITHMS = ["RS256", "PS256", "ES256"]


@contextmanager
def _open_client(url: str) -> Iterator[OAuth2Client]:
    """Yield a client that may be used for url. Raise ApiError 502 if the provider fails or rejects a request."""
    settings = get_settings()
    try:
        with OAuth2Client(
            settings.get_required("oidc_client_id"),
            settings.get_required("oidc_client_secret"),
            scope="openid",
            redirect_uri=settings.get_required("public_url").rstrip("/") + CALLBACK,
            code_challenge_method="S256",
            timeout=10,
            **build_transport_options(url, settings.ca_file),
        ) as client:
            yield client
    except (httpx2.HTTPError, AuthlibBaseError, ValueError) as error:
        raise ApiError(502, "provider", "The identity provider did not accept the sign-in.", retry=True) from error


def _fetch_json(url: str) -> dict[str, Any]:
    with _open_client(url) as client:
        return dict(client.request("GET", url, withhold_token=True).raise_for_status().json())


def _fetch_provider_metadata() -> dict[str, Any]:
    issuer = get_settings().oidc_issuer
    if issuer is None:
        raise build_not_found_error("identity provider")
    return _fetch_json(f"{issuer.rstrip('/')}/.well-known/openid-configuration")


def start_authorization() -> tuple[str, str]:
    """Return the provider's authorization URL, and the cookie that the browser must return to the callback."""
    endpoint = _fetch_provider_metadata()["authorization_endpoint"]
    nonce = secrets.token_urlsafe(40)
    code_verifier = secrets.token_urlsafe(40)
    with _open_client(endpoint) as client:
        url, state = client.create_authorization_url(endpoint, nonce=nonce, code_verifier=code_verifier)
    return url, str(encrypt_field(json.dumps([state, nonce, code_verifier])))


def verify_callback(code: str, state: str, cookie: str) -> str | None:
    """Return the subject that the provider has authenticated, or None if the state or the ID token is invalid."""
    provider = _fetch_provider_metadata()
    settings = get_settings()
    try:
        expected_state, nonce, code_verifier = json.loads(str(decrypt_field(cookie, STATE_LIFETIME_S)))
        if not secrets.compare_digest(state.encode(), expected_state.encode()):
            return None
        with _open_client(provider["token_endpoint"]) as client:
            token = client.fetch_token(
                provider["token_endpoint"], grant_type="authorization_code", code=code, code_verifier=code_verifier
            )
        keys = KeySet.import_key_set({"keys": _fetch_json(provider["jwks_uri"])["keys"]})
        id_token = jwt.decode(token["id_token"], keys, ALGORITHMS)
        claims = CodeIDToken(
            id_token.claims,
            id_token.header,
            options={
                "iss": {"essential": True, "value": settings.get_required("oidc_issuer")},
                "aud": {"essential": True, "value": settings.get_required("oidc_client_id")},
            },
            params={"client_id": settings.oidc_client_id, "nonce": nonce, "access_token": token.get("access_token")},
        )
        claims.validate(leeway=CLOCK_LEEWAY_S)
    except InvalidToken, JoseError, AuthlibBaseError, KeyError, ValueError:
        return None
    return str(claims["sub"])
