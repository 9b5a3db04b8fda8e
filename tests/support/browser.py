"""A real browser, which fails its test on a console error, a request to another host, or an accessibility fault."""

import os
import shutil
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from moodline.db.engine import open_transaction
from moodline.domain.accounts import get_enabled_account, issue_ticket

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESKTOP_VIEWPORT = {"width": 1200, "height": 800}
PHONE_VIEWPORT = {"width": 360, "height": 700}
expect.set_options(timeout=30_000)


class Browser:
    def __init__(self, chromium, screenshot_directory):
        self.chromium = chromium
        self.screenshot_directory = Path(os.environ.get("SCREENSHOTS") or screenshot_directory)
        self.faults = []

    def open(self, link):
        """Open link in a new browser session, and return the page."""
        page = self.chromium.new_context(viewport=DESKTOP_VIEWPORT, ignore_https_errors=True).new_page()
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        allowed_prefixes = ("/".join(link.split("/")[:3]), "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(allowed_prefixes) or self.faults.append(request.url))
        page.goto(link)
        return page

    def open_as_member(self, home, member):
        with open_transaction() as db:
            path = issue_ticket(db, get_enabled_account(db, member.name), timedelta(hours=1))
        return self.open(home.get_url("records") + path)

    def check_page(self, page, name):
        """Assert that page fits both viewports and has no serious accessibility violation, and save screenshots."""
        for size, viewport in {"phone": PHONE_VIEWPORT, "desktop": DESKTOP_VIEWPORT}.items():
            page.set_viewport_size(viewport)
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], name
            page.screenshot(path=self.screenshot_directory / f"{name}-{size}.png", full_page=True, caret="initial")
        violations = Axe().run(page).response["violations"]
        serious = [
            (violation["id"], violation["nodes"][0]["html"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]
        assert serious == [], name


@contextmanager
def launch_browser(screenshot_directory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed, so no page was tested")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS) as chromium,
    ):
        browser = Browser(chromium, screenshot_directory)
        yield browser
    assert browser.faults == []
