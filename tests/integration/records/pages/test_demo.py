"""Tests of the demo command and of the web pages with the demo data."""

import json
import re
import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from moodline_cli.local_stack import launcher, processes
from moodline_cli.local_stack.home import Home
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, assign_free_ports, create_client, make_command_runner
from tests.support.http_sessions import create_first_staff
from tests.support.visit_tables import CLEAN

pytestmark = pytest.mark.xdist_group("demo")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    home = Home(assign_free_ports(directory / "home"))
    moodline = make_command_runner(directory, is_isolated=True)
    try:
        output = moodline("demo").stdout
        links = dict(re.findall(r"(\w+): +(http\S+)", output)) | {"clinician": output.split()[-1]}
        yield SimpleNamespace(home=home, moodline=moodline, output=output, links=links, directory=directory)
    finally:
        launcher.stop_stack(home)


def test_demo_prints_scores(demo):
    rows = {tuple(line.split()[:2]): line.split() for line in demo.output.splitlines() if line.startswith("synthetic-")}
    assert "SYNTHETIC" in demo.output
    assert float(rows["synthetic-3", "manic"][5]) > 0.5
    assert float(rows["synthetic-2", "depressed"][5]) < -0.5


def test_demo_alerts_are_delivered_to_mailpit(demo):
    inbox = create_client(re.search(r"test inbox at (\S+)", demo.output)[1])
    recipients = {message["To"][0]["Address"] for message in assert_ok(inbox.get("/api/v1/messages"))["messages"]}
    assert recipients == {"demo-clinician@demo.example"}


def test_clinician_reviews_caseload_acknowledges_alert_and_enters_assessments(demo, browser):
    page = browser.open(demo.links["clinician"])
    browser.check_page(page, "caseload")
    first, second, third = page.locator("tbody tr").all_inner_texts()
    top_directions = {
        re.search(r"synthetic-\d", row)[0]: re.search(r"Speech has leaned (\w+)", row)[1] for row in (first, second)
    }
    assert top_directions == {"synthetic-2": "depressed", "synthetic-3": "manic"} and "No open alert" in third

    page.get_by_label("Code or name").fill("SYNTHETIC 3")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "synthetic-3":
            break
    page.keyboard.press("Enter")
    expect(page.get_by_text("not clinically validated")).to_be_visible()
    browser.check_page(page, "participant")
    assert page.locator("line.error").count() > 10 and page.locator("polygon.band").count() == 2
    for paper_format in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper_format))) == 1
    speech_alert = page.locator(".alert-card").filter(has_text="Speech has leaned")
    speech_alert.get_by_label("Note for acknowledging").fill("<b>Rang them")
    speech_alert.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("<b>Rang them")).to_be_visible()

    page.get_by_role("link", name="Calls").first.click()
    browser.check_page(page, "calls")
    page.locator("tbody a").last.click()
    expect(page.locator(".notice")).to_contain_text("A baseline is being built")
    expect(page.get_by_text("of samples")).to_be_visible()
    browser.check_page(page, "call")

    page.get_by_role("link", name="New assessment").click()
    expect(page.locator("output").first).to_have_text("Total not given")
    expect(page.get_by_label("1. Depressed mood")).to_be_focused()
    page.keyboard.type("2100001000000003")
    expect(page.locator("output").first).to_have_text("Total 4, from 16 of 17 items")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("item 17 (insight) is blank")
    browser.check_page(page, "assessment")
    page.get_by_label("17. Insight").focus()
    for key in ("1", "Tab", *"33336400000"):
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile(r"5\s*22"))
    browser.check_page(page, "assessments")

    table = re.sub("P001|P002|007", "synthetic-1", CLEAN).replace("participant", "Who").replace("2026-", "2025-")
    page.get_by_role("link", name="Import").click()
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": table.encode()}
    )
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".problem")).to_contain_text("no column named participant")
    page.get_by_label("Participant's code").select_option(label="Who")
    page.get_by_role("button", name="Preview again").click()
    expect(page.get_by_text("3 would be written")).to_be_visible()
    browser.check_page(page, "import")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("imported: 3 of 3")).to_be_visible()


def test_coordinator_enrols_device_and_retries_failed_upload(demo, browser):
    page = browser.open(demo.links["coordinator"])
    browser.check_page(page, "participants")
    page.get_by_role("link", name="Add a participant").click()
    page.get_by_label("Code").fill("Synthetic-1")
    page.get_by_label("Name", exact=True).fill("<i>Zoë")
    page.get_by_label("demo-clinician").check()
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("alert")).to_contain_text("exists already")
    browser.check_page(page, "new-participant")
    page.get_by_label("Code").fill("new-1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("new-1, <i>Zoë")
    page.get_by_role("button", name="Record consent Recording personal calls").click()
    page.get_by_role("button", name="Show a QR code").click()
    browser.check_page(page, "enrolment")

    demo.moodline(
        "phone", "enrol", f"{demo.home.get_url('ingest')}#{page.locator('#code').inner_text()}", "--model", "=Q1"
    )
    (demo.directory / "call.wav").write_bytes(generate_wav()[:20])
    demo.moodline("phone", "send", "call.wav")
    expect(page.locator("#phones")).to_contain_text("A call arrived")
    caseload = browser.open(demo.links["clinician"])
    expect(caseload.get_by_role("row").filter(has_text="new-1")).to_contain_text("No data")
    page.reload()
    page.get_by_text("Lost or replaced?").click()
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator("#phones")).to_contain_text("Revoked")

    page.get_by_role("link", name="Study").click()
    browser.check_page(page, "study")
    expect(page.get_by_role("row").filter(has_text="synthetic loud")).to_contain_text(re.compile(r"[12]\.\d\d %"))
    with page.expect_response(re.compile("/retry")) as response_info:
        page.get_by_role("button", name="Run again").click()
    assert response_info.value.status == 303


def test_researcher_views_models_and_downloads_export(demo, browser):
    page = browser.open(demo.links["researcher"])
    browser.check_page(page, "study-researcher")
    assert "synthetic-1" not in page.content()
    with page.expect_download() as download:
        page.get_by_role("link", name="scores.csv").click()
    assert len(download.value.path().read_text().splitlines()) == 73
    page.get_by_role("region", name="Emotion models").get_by_role("link").click()
    browser.check_page(page, "model")


@pytest.mark.slow
def test_demo_listens_on_loopback_and_keeps_data_after_restart_on_another_port(demo):
    home = demo.home
    moodline = demo.moodline
    token = re.search(r"CLINICIAN=(\S+)", demo.output)[1]
    before = assert_ok(create_client(home.get_url("records"), token).get("/v1/participants"))["items"]
    assert home.secret_directory.stat().st_mode & 0o077 == 0
    stack_processes = [processes.find_running_process(home, name) for name in launcher.list_parts(home)]
    listening = [
        connection
        for process in stack_processes
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert {connection.laddr.ip for connection in listening} - {"::1"} == {"127.0.0.1"}

    moodline("down")
    assert set(json.loads(moodline("status", "--json", status=1).stdout)["parts"].values()) == {"stopped"}
    occupied_port = home.ports["records"]
    with socket.create_server(("127.0.0.1", occupied_port)):
        moodline("up")
    assert home.ports["records"] != occupied_port
    assert assert_ok(create_client(home.get_url("records"), token).get("/v1/participants"))["items"] == before
    assert moodline("status").stdout.count("ready") == 10


def test_setup_revokes_demo_links_and_tokens_and_disables_speech_alerts(demo):
    """Must run last in this module, because setup ends demo mode."""
    result = demo.moodline("setup", "first")
    assert "The demo has ended" in result.stderr
    link = result.stdout.strip()
    records = demo.home.get_url("records")
    assert create_client(records).get(urlsplit(demo.links["clinician"]).path).status_code == 404
    assert create_client(records, re.search(r"CLINICIAN=(\S+)", demo.output)[1]).get("/v1/me").status_code == 401
    _, researcher = create_first_staff(demo.home, link, "researcher")
    assert assert_ok(researcher.get("/v1/speech-alerts"))["shown"] is False
