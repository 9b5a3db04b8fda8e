from datetime import timedelta

import pytest
from playwright.sync_api import expect

from moodline.db.models import get_utc_now
from moodline.domain.roles import Role
from tests.support.factories import EnrolledParticipant, assert_ok, create_staff, wait_until, wait_until_idle
from tests.support.rating_requests import build_hamd_items, correct_assessment, format_day, rate_suicide_item


def test_enter_dismisses_alert_and_page_shows_author_and_local_time(home, coordinator, clinician, browser):
    participant = EnrolledParticipant(home, coordinator, clinician, time_zone="Pacific/Kiritimati")  # UTC+14
    correct_assessment(participant, rate_suicide_item(participant, 3, days_ago=1), **build_hamd_items(2))
    (alert,) = participant.list_alerts()
    page = browser.open_as_member(home, clinician)
    banner = page.get_by_role("link", name="1 urgent alert needs you now")
    for path in ("/caseload", "/account", "/import", f"/participants/{participant.id}"):
        page.goto(home.get_url("records") + path)
        expect(banner).to_be_visible()
    expect(page.locator(".alert-card")).to_contain_text(f"Urgent, {get_utc_now() - timedelta(1):%-d %b %Y}.")
    expect(page.locator(".alert-card")).to_contain_text("the suicide item from 3 to 2")
    browser.check_page(page, "participant-alert")

    page.get_by_label("Reason for dismissing").fill("Entered in error")
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Dismissed by {clinician.name}")).to_contain_text("+14: Entered in error")
    expect(banner).to_have_count(0)
    assert assert_ok(clinician.get(f"/v1/alerts/{alert['id']}"))["status"] == "dismissed"


def test_on_call_acknowledges_alert_and_coordinator_sees_participant_without_clinician(home, coordinator, browser):
    on_call = create_staff(home, Role.ON_CALL)
    participant = EnrolledParticipant(home, coordinator, create_staff(home, Role.ASSESSOR), name="Ada Example")
    participant.post_assessment(format_day(0), **build_hamd_items(4))
    code = assert_ok(coordinator.get(participant.path))["code"]
    wait_until_idle()
    page = browser.open_as_member(home, on_call)
    browser.check_page(page, "alerts")
    page.get_by_role("link", name=code).click()
    expect(page.get_by_text("You are not on their care team")).to_contain_text("Ada Example")
    browser.check_page(page, "alert")
    page.get_by_label("Note for acknowledging").fill("Rang them")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text(f"Acknowledged by {on_call.name}")

    page = browser.open_as_member(home, coordinator)
    page.get_by_role("link", name="Show who they are").click()
    expect(page.get_by_role("link", name=code)).to_be_visible()
    browser.check_page(page, "participants-without-clinician")


@pytest.mark.local
def test_administrator_sends_test_notification(home, administrator, browser, mailpit):
    page = browser.open_as_member(home, administrator)
    page.get_by_role("link", name="Paging").click()
    page.get_by_role("button", name="Send a test message").click()
    expect(page.get_by_role("row").filter(has_text=administrator.name)).to_contain_text("Sent")
    browser.check_page(page, "notifications")
    assert wait_until(lambda: mailpit.find_messages(administrator))
