import os
from contextlib import contextmanager

import pytest
from hypothesis import settings

from moodline.domain.roles import Role
from moodline_cli.local_stack import launcher
from moodline_cli.local_stack.home import Home
from tests.deploy.stacks import STACKS
from tests.support.browser import launch_browser
from tests.support.emotion_corpus import write_corpus
from tests.support.factories import (
    SETTINGS,
    EnrolledParticipant,
    assign_free_ports,
    create_staff,
    list_platform_settings,
    make_command_runner,
    reset_rate_limits,
)
from tests.support.mailpit import Mailpit
from tests.support.webhook import SECRET, run_webhook_receiver

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests' networks are tiny, so more threads only add contention
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
STACK = os.environ.get("STACK")


for name in list_platform_settings():  # tests must never connect to a real platform
    del os.environ[name]


@pytest.fixture(scope="session")
def webhook():
    with run_webhook_receiver() as server:
        yield server


@pytest.fixture(scope="session")
def mailpit():
    """Started by the `home` fixture, whose certificate it uses."""
    return Mailpit()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "home" in item.fixturenames:  # one process has the platform, while the other runs the rest
            item.add_marker(pytest.mark.xdist_group("platform"))
        if STACK and item.get_closest_marker("local"):
            item.add_marker(pytest.mark.skip("It needs the processes and files of `moodline up`"))


@contextmanager
def run_local_stack(path, settings):
    try:
        home = Home(assign_free_ports(path))
        launcher.start_stack(home, settings)
        yield home
    finally:
        launcher.stop_stack(home)


@pytest.fixture(scope="session")
def home(tmp_path_factory, webhook, mailpit):
    """The whole platform, started as `moodline up` starts it, or as STACK says."""
    if STACK != "compose":  # a container cannot reach this machine's loopback
        url = f"http://127.0.0.1:{webhook.server_port}/alerts"
        SETTINGS.update(MOODLINE_WEBHOOK_URL=url, MOODLINE_WEBHOOK_SECRET=SECRET, **mailpit.settings)
    start = STACKS[STACK] if STACK else run_local_stack
    with start(tmp_path_factory.mktemp("platform"), SETTINGS) as home, pytest.MonkeyPatch.context() as patch:
        for name, value in (home.get_environment() | SETTINGS).items():
            patch.setenv(name, value)
        try:
            mailpit.start(home)
            yield home
        finally:
            mailpit.kill()


@pytest.fixture
def isolated_home(tmp_path, monkeypatch):
    """The home of a separate platform, which the test starts with `moodline("up")`."""
    for name in list_platform_settings():
        monkeypatch.delenv(name)
    home = Home(assign_free_ports(tmp_path / "home"))
    yield home
    launcher.stop_stack(home)


@pytest.fixture(scope="session")
def coordinator(home):
    return create_staff(home, Role.COORDINATOR)


@pytest.fixture(scope="session")
def auditor(home):
    return create_staff(home, Role.AUDITOR)


@pytest.fixture
def administrator(home):
    reset_rate_limits()
    return create_staff(home, Role.ADMINISTRATOR)


@pytest.fixture
def clinician(home):
    return create_staff(home, Role.CLINICIAN)


@pytest.fixture
def participant(home, coordinator, clinician):
    return EnrolledParticipant(home, coordinator, clinician)


@pytest.fixture
def device(participant):
    return participant.create_device()


@pytest.fixture
def moodline(tmp_path):
    return make_command_runner(tmp_path)


@pytest.fixture
def browser(tmp_path):
    with launch_browser(tmp_path) as browser:
        yield browser


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))
