from playwright.sync_api import expect

from moodline.domain.roles import Role
from tests.support.factories import assert_ok, create_staff


def test_concurrent_assessment_edits_merge_and_assessor_has_no_timeline_link(home, participant, browser):
    assessor = create_staff(home, Role.ASSESSOR)
    assessment = participant.post_assessment("2026-01-05", hamd=8, ymrs=3, note="First")
    assert_ok(participant.coordinator.put(f"{participant.path}/care-team/{assessor.name}"))
    clinician_page, assessor_page = (
        browser.open_as_member(home, member) for member in (participant.clinician, assessor)
    )
    assert assessor_page.url.endswith("/participants")
    for page in (clinician_page, assessor_page):
        page.goto(f"{home.get_url('records')}/participants/{participant.id}/assessments/{assessment['id']}")
    expect(assessor_page.get_by_role("link", name="Timeline")).to_have_count(0)
    for page, total_label, value, note in [
        (clinician_page, "HamD total", "9", "Tired"),
        (assessor_page, "YMRS total", "4", "Talks fast"),
    ]:
        page.get_by_label(total_label).fill(value)
        page.get_by_label("Note").fill(note)
        page.get_by_role("button", name="Save").click()
    expect(assessor_page.get_by_role("alert")).to_contain_text(f"{participant.clinician.name} has saved")
    browser.check_page(assessor_page, "assessment-conflict")
    cookies = assessor_page.context.cookies()
    assessor_page.context.clear_cookies()
    assessor_page.get_by_role("button", name="Save").click()
    expect(assessor_page.get_by_text("your sign-in has ended")).to_be_visible()
    assessor_page.context.add_cookies(cookies)
    assessor_page.get_by_role("button", name="Save").click()
    expect(assessor_page.locator(".notice")).to_have_text("Saved.")
    versions = participant.get_resource(f"assessments/{assessment['id']}/versions")["items"]
    assert [(version["hamd"], version["ymrs"], version["note"], version["author_id"]) for version in versions] == [
        (8, 3, "First", participant.clinician.id),
        (9, 3, "Tired", participant.clinician.id),
        (9, 4, "Tired\nTalks fast", assessor.id),
    ]
