import re

from playwright.sync_api import expect

from moodline.emotion.model import load_model
from tests.support.factories import assert_ok, create_staff, wait_until, wait_until_idle

FAST_PLAYBACK_SCRIPT = """() => {
    const { play } = HTMLMediaElement.prototype;
    HTMLMediaElement.prototype.play = function () { this.playbackRate = 16; return play.call(this); };
}"""


def submit_verdict(page, keys):
    """Type keys to answer the current clip, submit the form and return whether another clip follows."""
    form = page.locator("#listening")
    clip = form.get_attribute("data-clip")
    if form.get_attribute("data-purpose") != "warm_up":
        page.keyboard.type(keys)
    expect(form).to_have_attribute("data-heard", "yes")
    page.keyboard.press("Enter")
    expect(form).not_to_have_attribute("data-clip", clip)
    expect(form).to_have_attribute("aria-busy", "false")
    return form.is_visible()


def start_queue(page):
    page.evaluate(FAST_PLAYBACK_SCRIPT)
    expect(page.locator("#listening")).to_have_attribute("aria-busy", "false")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Listen to the end")
    page.keyboard.press("Space")
    expect(page.get_by_role("status")).to_contain_text("Playing")


def test_annotation_workflow_from_clip_selection_to_model_activation(home, speakers, researcher, auditor, browser):
    participants = speakers("john", "cori", "ljspeech")
    researcher_page = browser.open_as_member(home, researcher)
    researcher_page.get_by_role("link", name="Annotation").click()
    researcher_page.get_by_label("Ratings of each clip").fill("2")
    researcher_page.get_by_role("button", name="Select").click()
    expect(researcher_page.locator("#to-inspect")).to_have_text("18", timeout=60_000)

    inspector_page = browser.open_as_member(home, create_staff(home, "inspector"))
    start_queue(inspector_page)
    browser.check_page(inspector_page, "inspect")
    inspector_page.get_by_role("button", name="Listen").click()
    expect(inspector_page.get_by_role("status")).to_be_focused()  # Space and Enter must not activate a button
    expect(inspector_page.locator("#listening")).to_have_attribute("aria-busy", "false")
    assert submit_verdict(inspector_page, "05") and submit_verdict(inspector_page, "1")
    while submit_verdict(inspector_page, "0"):
        pass

    raters = [create_staff(home, "rater") for _ in range(2)]
    pages = [browser.open_as_member(home, rater) for rater in raters]
    audio_headers = []
    browser.check_page(pages[0], "rating-guide")
    pages[0].on("response", lambda response: response.url.endswith("/audio") and audio_headers.append(response.headers))
    for page in pages:
        page.get_by_role("button", name="Start rating").click()
        start_queue(page)
    assert [headers["cache-control"] for headers in audio_headers] == ["no-store"] * 2, (
        "the next clip must be prefetched"
    )
    for clip_index in range(100):
        if clip_index == 3:
            browser.check_page(pages[0], "rate")
            assert not re.search(rf"Hidden|20\d\d-|{participants[0].id}", pages[0].content())
        pages = [page for page in pages if submit_verdict(page, f"{1 + clip_index % 9}{1 + clip_index % 4}")]
        if not pages:
            break
    plays = assert_ok(auditor.get("/v1/audit", params={"account_id": raters[0].id, "action": "clip_play"}))["items"]
    assert len(plays) == 16 + 3 * 3

    researcher_page.reload()
    expect(researcher_page.get_by_text("16, of 3 speakers")).to_be_visible()
    researcher_page.get_by_role("button", name="Train").click()
    compare_link = researcher_page.get_by_role("link", name="Compare").first
    expect(compare_link).to_be_visible(timeout=60_000)
    browser.check_page(researcher_page, "annotation")
    compare_link.click()
    expect(researcher_page.get_by_role("region", name="Comparison").get_by_role("row")).to_have_count(3)
    browser.check_page(researcher_page, "comparison")
    assert participants[0].get_resource("timeline")["model_version"] == load_model().version
    researcher_page.get_by_role("button", name="Activate").click()
    try:
        expect(researcher_page.get_by_text("This is the active model")).to_be_visible()
        wait_until(
            lambda: participants[0].get_resource("timeline")["model_version"] == researcher_page.url.rpartition("/")[2]
        )
    finally:
        assert_ok(researcher.post("/v1/models/roll-back"))
        wait_until_idle()
