"""Support for operator commands, which use the database directly with the installation's own credentials."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import select, text
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

import moodline_migrations
from moodline.db import grants
from moodline.db.engine import open_transaction
from moodline.db.models import Account
from moodline.domain import audit, model_registry
from moodline.domain.accounts import authenticate_token
from moodline.domain.audit import Action, Actor
from moodline.domain.demo import end_demo
from moodline.domain.reanalysis import schedule_reanalysis
from moodline.domain.roles import Role
from moodline.errors import MoodlineError
from moodline.infra.outages import OUTAGES
from moodline.infra.storage import object_store
from moodline.settings import get_settings, require_strong_secret
from moodline_cli.local_stack.home import use_platform
from moodline_cli.services import SERVICES
from moodline_cli.terminal import print_notice

COMMAND_LINE = "command line"
RETRY_TIMEOUT_S = 120


@contextmanager
def open_operator_transaction(*, any_schema: bool = False) -> Iterator[Session]:
    """Yield a session. Raise MoodlineError for an outage or, unless any_schema, an old schema."""
    use_platform()
    try:
        with open_transaction() as db:
            if not (any_schema or moodline_migrations.is_current(db)):
                raise MoodlineError("The database has an earlier schema. Run `moodline migrate`, or `down` and `up`.")
            yield db
    except OperationalError as error:
        cause = str(error.orig).strip().splitlines()[0]
        raise MoodlineError(f"The database does not answer. Is the platform up? ({cause})") from error


def require_administrator(token: str, action: Action, object_id: str | None = None) -> None:
    """Audit action by the token's holder. Raise MoodlineError unless they are an administrator."""
    with open_operator_transaction() as db:
        account, roles = authenticate_token(db, token) or (None, set())
        is_allowed = Role.ADMINISTRATOR in roles
        actor = Actor(account.id if account else None, client=COMMAND_LINE)
        audit.record_event(db, actor, action, object_id=object_id, outcome="allowed" if is_allowed else "forbidden")
    if not is_allowed:
        raise MoodlineError("This needs an administrator's token in MOODLINE_TOKEN.")


def set_up_platform() -> None:
    """Migrate, create the bucket, register the shipped model, and create the services' accounts."""
    from moodline.emotion.model import load_model

    use_platform()
    _retry_until_ready(_upgrade_schema)
    _retry_until_ready(object_store.create_bucket)
    with open_operator_transaction() as db:
        model_registry.install_default_model(db, load_model())
        schedule_reanalysis(db)
        if db.scalar(select(Account.id).where(~Account.is_demo).limit(1)):  # an earlier release left the demo running
            end_demo(db)
        for name, service in SERVICES.items():
            account = grants.get_service_account(name)
            password = _read_secret(f"{name.upper()}_DATABASE_PASSWORD")
            if password:
                grants.grant_database(db, name, password)
            # Otherwise the operator created it.
            is_managed = os.environ.get(f"{name.upper()}_STORE_KEY", account) == account
            secret = _read_secret(f"{name.upper()}_STORE_SECRET") if service.uses_store and is_managed else None
            if secret:
                object_store.add_user(account, secret, grants.build_store_policy(name, get_settings().s3_bucket))


def _upgrade_schema() -> None:
    with open_operator_transaction(any_schema=True) as db:
        # While this waits for a running job's lock, every request would wait behind it.
        db.execute(text("SET LOCAL lock_timeout = '2s'"))
        moodline_migrations.upgrade(db)


def _retry_until_ready(step: Callable[[], None]) -> None:
    """Call step until it raises no outage, for at most RETRY_TIMEOUT_S."""
    deadline = time.monotonic() + RETRY_TIMEOUT_S
    has_reported = False
    while True:
        try:
            return step()
        except MoodlineError as error:
            if not (isinstance(error, OUTAGES) or isinstance(error.__cause__, OUTAGES)) or time.monotonic() > deadline:
                raise
            if not has_reported:
                print_notice(f"{error} Trying again for {RETRY_TIMEOUT_S} s.")
            has_reported = True
            time.sleep(2)


def _read_secret(name: str) -> str | None:
    secret = os.environ.get(name)
    if secret:
        require_strong_secret(name, secret)
    return secret
