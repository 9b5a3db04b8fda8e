"""Signed-in page sessions over HTTP, for tests that need no browser."""

import re
import time
from uuid import uuid4

import pyotp

from tests.support.factories import assert_ok, create_client

PASSWORD = "several unrelated words"


def extract_match(pattern, text):
    return re.search(pattern, text)[1]


class Member:
    """A staff member who has accepted an invitation and is signed in."""

    def __init__(self, home, administrator, *roles):
        self.name = f"staff-{uuid4().hex[:8]}"
        invitation = assert_ok(administrator.post("/v1/accounts", json={"name": self.name, "roles": roles}))
        self.id = invitation["account"]["id"]
        self.link = invitation["link"]
        self.http = create_client(home.get_url("records"))
        form = self.http.get(self.link).text
        self.totp = pyotp.TOTP(extract_match(r'id="key">(\w+)', form))
        self.encrypted_secret = extract_match(r'"encrypted_secret" value="(.*?)"', form)
        self.first_code = self.totp.now()
        response = self.http.post(
            self.link, data={"encrypted_secret": self.encrypted_secret, "password": PASSWORD, "code": self.first_code}
        )
        self.recovery_codes = re.findall(r"<code>(.*?)</code>", response.text)

    def generate_next_code(self):
        return self.totp.at(time.time() + 30)

    def sign_in(self, code, password=PASSWORD, http=None):
        return (http or self.http).post("/sign-in", data={"name": self.name, "password": password, "code": code})

    def submit_form(self, path, **fields):
        return self.http.post(
            path, data={"csrf": extract_match(r'"csrf" value="(\w+)"', self.http.get("/account").text), **fields}
        )


def create_token_client(home, http, role):
    csrf = extract_match(r'"csrf" value="(\w+)"', http.get("/account").text)
    token = extract_match(
        r"<code>(.*?)<", http.post("/tokens", data={"csrf": csrf, "label": "x", "roles": role, "days": 1}).text
    )
    client = create_client(home.get_url("records"), token)
    client.token = token
    client.name = assert_ok(client.get("/v1/me"))["name"]
    return client


def accept_invitation(home, link):
    http = create_client(home.get_url("records"))
    form = http.get(link).text
    code = pyotp.TOTP(extract_match(r'id="key">(\w+)', form)).now()
    http.post(
        link,
        data={
            "encrypted_secret": extract_match(r'"encrypted_secret" value="(.*?)"', form),
            "password": PASSWORD,
            "code": code,
        },
    )
    return http


def create_first_staff(home, link, *roles):
    """Return API clients for the administrator that link invites, and for a new account with each role."""
    administrator = create_token_client(home, accept_invitation(home, link), "administrator")
    return administrator, *(create_token_client(home, Member(home, administrator, role).http, role) for role in roles)
