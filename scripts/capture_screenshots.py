"""Captures the screenshots in docs/images/ from the demo's synthetic data.

`python scripts/capture_screenshots.py` starts `moodline demo` in a temporary home, and stops it afterwards. It needs
Playwright and Chromium.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

IMAGE_DIRECTORY = Path(__file__).resolve().parents[1] / "docs/images"
MOODLINE_COMMAND = (sys.executable, "-m", "moodline_cli")
CHROMIUM_ARGUMENTS = ("--disable-gpu", "--disable-background-networking", "--disable-component-update")
VIEWPORT_WIDTH = 1100
PALETTE_SIZE = 128
PARTICIPANT_CODE = "synthetic-3"


@contextmanager
def run_demo() -> Iterator[dict[str, str]]:
    """Run the demo in a temporary home, and yield the sign-in link of each of its accounts."""
    with tempfile.TemporaryDirectory(prefix="moodline-screenshots-") as directory:
        Path(directory).chmod(0o755)  # under root, Postgres runs as nobody
        # An inherited setting could point the demo at a real platform, backup directory or mail server.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("MOODLINE_") or name == "MOODLINE_PROGRAMS"
        }
        environment["MOODLINE_HOME"] = f"{directory}/home"
        try:
            output = subprocess.check_output([*MOODLINE_COMMAND, "demo"], env=environment, text=True)
            links = dict(re.findall(r"^ +([\w-]+): +(http\S+)$", output, flags=re.MULTILINE))
            yield links | {"clinician": output.split()[-1]}
        finally:
            subprocess.run([*MOODLINE_COMMAND, "down"], env=environment, check=False)


def open_session(browser: Browser, link: str) -> Page:
    """Return a page that is signed in by link, in a browser context of its own."""
    page = browser.new_page()
    page.goto(link)
    return page


def follow_link(page: Page, name: str) -> None:
    """Click the first link whose text is name, and wait for its page to load."""
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def save_screenshot(page: Page, name: str, height: int) -> None:
    """Save the top `height` pixels of page as NAME.png, with a reduced palette to keep the file small."""
    page.set_viewport_size({"width": VIEWPORT_WIDTH, "height": height})
    page.evaluate("window.scrollTo(0, 0)")
    screenshot = Image.open(io.BytesIO(page.screenshot(caret="initial")))
    quantized = screenshot.convert("RGB").quantize(PALETTE_SIZE, method=Image.Quantize.FASTOCTREE)
    quantized.save(IMAGE_DIRECTORY / f"{name}.png", optimize=True)


def capture_clinician_pages(page: Page) -> None:
    """Capture the caseload, a timeline and the assessment form."""
    save_screenshot(page, "caseload", 640)
    follow_link(page, PARTICIPANT_CODE)
    save_screenshot(page, "timeline", 978)
    page.goto(f"{page.url}/assessments/new")
    save_screenshot(page, "assessment", 640)


def capture_coordinator_pages(page: Page) -> None:
    """Capture a participant's enrolment page and the study page."""
    follow_link(page, "Participants")
    follow_link(page, PARTICIPANT_CODE)
    save_screenshot(page, "enrolment", 900)
    follow_link(page, "Study")
    save_screenshot(page, "study", 546)


def capture_rater_pages(page: Page) -> None:
    """Capture the rating guide, which shows the two scales."""
    page.goto(urljoin(page.url, "/rate/guide"))
    save_screenshot(page, "rate", 630)


def main() -> None:
    """Rewrite every screenshot."""
    chromium_path = shutil.which("chromium") or shutil.which("chromium-browser")
    with (
        run_demo() as links,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path, args=CHROMIUM_ARGUMENTS) as browser,
    ):
        capture_clinician_pages(open_session(browser, links["clinician"]))
        capture_coordinator_pages(open_session(browser, links["coordinator"]))
        capture_rater_pages(open_session(browser, links["rater-1"]))


if __name__ == "__main__":
    main()
