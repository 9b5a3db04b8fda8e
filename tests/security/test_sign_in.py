from datetime import timedelta
from uuid import uuid4

import pytest

from moodline.db.engine import open_transaction
from moodline.db.models import Account, ApiToken, SignIn, get_utc_now
from moodline_records.app import create_app
from moodline_records.auth.policy import collect_access_policies
from tests.support.factories import (
    assert_ok,
    create_client,
    find_free_port,
    parse_error,
    reset_rate_limits,
    run_replica,
)
from tests.support.http_sessions import PASSWORD, Member, extract_match
from tests.support.oidc_provider import run_oidc_provider


@pytest.fixture
def member(home, administrator):
    return Member(home, administrator, "clinician", "researcher")


def test_invitation_link_totp_code_and_recovery_code_are_single_use(member, auditor):
    assert member.http.get(member.link).status_code == 404
    code = member.generate_next_code()
    recovery_code = member.recovery_codes[0].lower()
    assert member.sign_in(code, "not the right password").status_code == 401
    attempts = ["", member.first_code, code, code, recovery_code, recovery_code]
    assert [member.sign_in(attempt).status_code for attempt in attempts] == [401, 401, 303, 401, 303, 401]
    events = assert_ok(auditor.get("/v1/audit", params={"action": "sign_in", "order": "descending", "limit": 2}))[
        "items"
    ]
    assert [(event["outcome"], event["account_id"] or event["object_id"]) for event in events] == [
        ("refused", member.id),
        ("allowed", member.id),
    ]
    with open_transaction() as db:
        account = db.get(Account, member.id)
    assert account.password_hash.startswith("$argon2id$") and member.totp.secret not in account.sealed_totp_secret


def test_invitation_rejects_weak_password_or_wrong_totp_code(home, administrator, member):
    link = assert_ok(administrator.post(f"/v1/accounts/{member.id}/reset"))["link"]
    assert member.http.get("/v1/me").status_code == 401
    for password, code in [("short", member.totp.now()), ("a" * 20, member.totp.now()), (PASSWORD, "000000")]:
        assert (
            member.http.post(
                link, data={"encrypted_secret": member.encrypted_secret, "password": password, "code": code}
            ).status_code
            == 422
        )
    assert member.sign_in(member.generate_next_code()).status_code == 401


@pytest.mark.parametrize(
    "change",
    [{"used_at": get_utc_now() - timedelta(minutes=16)}, {"expires_at": get_utc_now()}],
    ids=["idle", "absolute"],
)
def test_session_expires(member, change):
    assert member.http.get("/account").status_code == 200
    with open_transaction() as db:
        db.query(SignIn).filter_by(account_id=member.id).update(change)
    assert member.http.get("/", headers={"Accept": "text/html"}).headers["Location"] == "/sign-in"


def test_disabling_account_revokes_sessions_and_tokens(home, administrator, member):
    token = extract_match(r"<code>(.*?)<", member.submit_form("/tokens", label="x", roles="researcher", days=1).text)
    assert_ok(administrator.post(f"/v1/accounts/{member.id}/disable"))
    assert (
        member.http.get("/account").status_code
        == create_client(home.get_url("records"), token).get("/v1/me").status_code
        == 401
    )
    assert member.sign_in(member.generate_next_code()).status_code == 401


def test_api_token_is_scoped_hashed_and_cannot_create_tokens(home, member):
    assert member.submit_form("/tokens", label="x", roles="auditor", days=1).status_code == 403
    token = extract_match(r"<code>(.*?)<", member.submit_form("/tokens", label="x", roles="researcher", days=1).text)
    token_client = create_client(home.get_url("records"), token)
    assert [token_client.get(path).status_code for path in ("/v1/models", "/v1/participants")] == [200, 403]
    assert token_client.post("/tokens", data={"label": "x", "roles": "clinician", "days": 365}).status_code == 403
    with open_transaction() as db:
        stored = db.query(ApiToken).filter_by(account_id=member.id).one()
    assert token not in str(vars(stored))
    member.submit_form(f"/tokens/{stored.id}/revoke")
    assert token_client.get("/v1/models").status_code == 401


def test_password_change_requires_both_factors_and_revokes_other_sessions(home, member):
    other_client = create_client(home.get_url("records"))
    member.sign_in(member.recovery_codes[0], http=other_client)
    change = {"password": PASSWORD, "new_password": "other unrelated words"}
    assert member.submit_form("/credentials", code="000000", **change).status_code == 403
    assert member.submit_form("/credentials", code=member.generate_next_code(), **change).status_code == 200
    assert (member.http.get("/account").status_code, other_client.get("/account").status_code) == (200, 401)


def test_mutating_routes_reject_invalid_csrf_token_and_cross_site_sign_in(member):
    for method, template in collect_access_policies(create_app()):
        if method != "GET":
            path = template.format(id=uuid4(), participant_id=uuid4(), name="x", scope="research", version="x")
            assert parse_error(member.http.request(method, path, data={"csrf": "guessed"}))[1] == "csrf"
    assert parse_error(member.http.post("/sign-in", headers={"Sec-Fetch-Site": "cross-site"}))[1] == "csrf"


@pytest.mark.local
def test_replicas_share_sign_in_rate_limit_and_oidc_accepts_only_known_subjects(home, administrator, member):
    client_secret = uuid4().hex
    with run_oidc_provider(client_secret) as issuer:
        port = str(find_free_port())
        oidc = {
            "MOODLINE_OIDC_ISSUER": issuer,
            "MOODLINE_OIDC_CLIENT_ID": "moodline",
            "MOODLINE_OIDC_CLIENT_SECRET": client_secret,
        }
        with run_replica(
            home, "records", MOODLINE_PORT=port, MOODLINE_PUBLIC_URL=f"http://127.0.0.1:{port}", **oidc
        ) as replica_url:
            statuses = [
                member.sign_in("000000", http=http).status_code
                for http in [member.http, create_client(replica_url)] * 5
            ]
            assert statuses == [401] * 10
            assert parse_error(member.sign_in(member.generate_next_code(), http=create_client(replica_url))) == (
                429,
                "too_many_attempts",
                True,
            )
            reset_rate_limits()

            subject = uuid4().hex
            account_body = {"name": f"staff-{subject}", "roles": ["auditor"], "oidc_subject": subject}
            assert assert_ok(administrator.post("/v1/accounts", json=account_body))["link"] is None

            def get_callback_url(browser, subject_claim):
                return browser.post(
                    browser.get("/oidc/start").headers["Location"], data={"sub": subject_claim}
                ).headers["Location"]

            browser = create_client(replica_url)
            other_browser = create_client(replica_url)
            assert browser.get(get_callback_url(browser, "a stranger")).status_code == 401
            get_callback_url(other_browser, subject)
            assert (
                other_browser.get(get_callback_url(browser, subject)).status_code == 401
            )  # the flow was started in another browser
            assert browser.get(get_callback_url(browser, subject)).status_code == 303
            assert assert_ok(browser.get("/v1/me"))["name"] == account_body["name"]
