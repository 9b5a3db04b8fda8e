"""Start and control a temporary local platform."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import psutil

from moodline.client.api import ApiClient
from moodline.db import engine
from moodline.domain import accounts
from moodline.domain.roles import Role
from moodline.infra.jobs import broker
from moodline.infra.jobs.scheduling import list_unfinished_tasks
from moodline.infra.storage import object_store
from moodline.settings import get_settings
from moodline_cli.local_stack import launcher, processes
from moodline_cli.local_stack.home import Home


@contextmanager
def run_platform(**setting_overrides: str) -> Iterator[Home]:
    """Run a platform in a temporary directory, with this process's environment and clients pointed at it."""
    original_environment = dict(os.environ)
    with tempfile.TemporaryDirectory() as directory:
        home = Home(Path(directory, "home"))
        try:
            launcher.start_stack(home, setting_overrides)
            _replace_environment(original_environment | home.get_environment() | {"MOODLINE_HOME": str(home.path)})
            yield home
        finally:
            launcher.stop_stack(home)
            _replace_environment(original_environment)


def wait_until_idle(poll_interval_s: float = 0.25) -> None:
    """Block until the platform has no waiting or running job."""
    while True:
        with engine.open_transaction() as db:
            if not list_unfinished_tasks(db):
                return
        time.sleep(poll_interval_s)


def list_processes(home: Home, service_names: Iterable[str]) -> list[psutil.Process]:
    """Return the main process of each service, followed by its descendants.

    Raises:
        RuntimeError: One of the services is not running.
    """
    service_processes = []
    for name in service_names:
        main_process = processes.find_running_process(home, name)
        if main_process is None:
            raise RuntimeError(f"The {name} service is not running.")
        service_processes += [main_process, *main_process.children(recursive=True)]
    return service_processes


@contextmanager
def pause_services(home: Home, service_names: Iterable[str]) -> Iterator[None]:
    """Suspend the processes of the services until the context exits."""
    with ExitStack() as exit_stack:
        for process in list_processes(home, service_names):
            process.suspend()
            exit_stack.callback(process.resume)
        yield


def issue_staff_token(*roles: Role) -> str:
    """Return an API token with roles for the account named after the first role, which is created if necessary."""
    account_name = str(roles[0])
    with engine.open_transaction() as db:
        account = accounts.find_account(db, account_name) or accounts.create_account(db, account_name, roles)
        return accounts.issue_token(db, account, "benchmark", roles, timedelta(days=1))


def create_staff_client(home: Home, *roles: Role) -> ApiClient:
    """Return a client of the records service that is authenticated by issue_staff_token."""
    return ApiClient(home.get_url("records"), issue_staff_token(*roles))


def _replace_environment(environment: dict[str, str]) -> None:
    """Replace os.environ, and discard the settings and clients that were cached from it."""
    os.environ.clear()
    os.environ.update(environment)
    for getter in (get_settings, engine.get_engine, broker.get_redis, broker.get_celery, object_store.get_client):
        getter.cache_clear()
