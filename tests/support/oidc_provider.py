"""An OpenID Connect provider on loopback that checks the client's secret, redirect URI and PKCE verifier."""

import hashlib
import json
import secrets
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey


class ProviderHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        if self.path == "/jwks":
            self.send_json(200, KeySet([self.server.key]).as_dict(private=False))
            return
        endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "jwks"}
        self.send_json(200, {"issuer": issuer} | {name: f"{issuer}/{path}" for name, path in endpoints.items()})

    def do_POST(self):
        url = urlsplit(self.path)
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if url.path == "/authorize":
            self.authorize_subject(dict(parse_qsl(url.query)), form["sub"])
        else:
            self.issue_token(form)

    def authorize_subject(self, request, subject):
        assert (request["response_type"], request["code_challenge_method"]) == ("code", "S256")
        code = secrets.token_urlsafe()
        self.server.grants[code] = request | {"sub": subject}
        self.send_response(302)
        self.send_header(
            "Location", f"{request['redirect_uri']}?{urlencode({'code': code, 'state': request['state']})}"
        )
        self.end_headers()

    def issue_token(self, form):
        grant = self.server.grants.pop(form["code"])
        credentials = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode().split(":")
        challenge = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        actual = (*map(unquote_plus, credentials), form["redirect_uri"], challenge)
        expected = (grant["client_id"], self.server.client_secret, grant["redirect_uri"], grant["code_challenge"])
        if actual != expected:
            self.send_json(400, {"error": "invalid_grant"})
            return
        issued_at = int(time.time())
        claims = {"iss": self.server.issuer, "aud": grant["client_id"], "sub": grant["sub"], "nonce": grant["nonce"]}
        claims |= {"iat": issued_at, "auth_time": issued_at, "exp": issued_at + 300}
        id_token = jwt.encode({"alg": "RS256", "kid": self.server.key.kid}, claims, self.server.key)
        self.send_json(200, {"access_token": secrets.token_urlsafe(), "token_type": "Bearer", "id_token": id_token})

    def send_json(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def run_oidc_provider(client_secret):
    """Yield the issuer URL of a provider at which a POST of `sub` to the authorization URL signs that subject in."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ProviderHandler) as server:
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        server.client_secret = client_secret
        server.key = RSAKey.generate_key(2048, auto_kid=True)
        server.grants = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.issuer
        finally:
            server.shutdown()
