import pyotp
from playwright.sync_api import expect

from moodline.db.engine import open_transaction
from moodline.domain.accounts import create_account, issue_invitation
from moodline.domain.roles import Role
from tests.support.factories import assert_ok
from tests.support.http_sessions import PASSWORD


def test_invitation_account_creation_emergency_access_and_audit_review(home, participant, browser):
    base_url = home.get_url("records")
    page = browser.open(f"{base_url}/sign-in")

    def submit_form(button, **fields):
        for label, value in fields.items():
            page.get_by_label(label).first.fill(value)
        browser.check_page(page, button)
        page.get_by_role("button", name=button).first.click()

    def accept_invitation(link):
        assert "default-src 'none'" in page.goto(link).headers["content-security-policy"]
        submit_form("Finish", Password=PASSWORD, **{"Code from": pyotp.TOTP(page.locator("#key").inner_text()).now()})
        expect(page.locator("li code")).to_have_count(10)
        recovery_code = page.locator("li code").first.inner_text()
        page.get_by_role("link", name="Continue").click()
        return recovery_code

    with open_transaction() as db:
        invitation_path = issue_invitation(db, create_account(db, "pages-first", [Role.ADMINISTRATOR, Role.AUDITOR]))
    recovery_code = accept_invitation(base_url + invitation_path)
    page.get_by_role("link", name="Accounts").click()
    page.get_by_label("clinician").first.check()
    submit_form("Add account", Name="<i>on call")
    link = page.locator("li code").inner_text()
    submit_form("Sign out")

    accept_invitation(link)
    page.get_by_role("link", name="<i>on call").click()
    submit_form("Create token", **{"What it is for": "a script"})
    expect(page.locator("li code")).to_contain_text("mla_")
    code = assert_ok(participant.clinician.get(participant.path))["code"]
    page.get_by_role("link", name="Emergency access").click()
    submit_form("Open access", code=code, Reason="<script>Brought in overnight")
    expect(page.get_by_role("status")).to_contain_text(participant.id)
    submit_form("Sign out")

    page.goto(f"{base_url}/audit")
    submit_form("Sign in", Name="Pages-First", Password=PASSWORD, code=recovery_code)
    page.get_by_role("link", name="Audit").click()
    submit_form("Look up", code=code)
    expect(page.get_by_role("row").filter(has_text="emergency open")).to_contain_text("<i>on call")
    expect(page.get_by_role("row").filter(has_text="participant read")).to_contain_text(participant.clinician.name)
    expect(page.get_by_text("<script>Brought in overnight")).to_be_visible()
    submit_form("Mark reviewed")
    expect(page.get_by_text("Brought in overnight")).to_have_count(0)
