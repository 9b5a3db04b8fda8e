"""Creates the demo's staff accounts, and waits for the workers."""

import time
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select

from moodline.db.engine import open_transaction
from moodline.db.models import Account
from moodline.db.models.jobs import STAGES
from moodline.domain import accounts, audit
from moodline.domain.roles import Role
from moodline.errors import MoodlineError
from moodline.infra.jobs.scheduling import list_unfinished_tasks
from moodline.progress import Progress

CREDENTIAL_LIFETIME = timedelta(days=7)
STALL_TIMEOUT_S = 600


def create_demo_accounts(names: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Create an account for each name, which starts with its role. Return their tokens and sign-in paths."""
    tokens = {}
    links = {}
    with open_transaction() as db:
        if db.scalar(select(Account.name).where(~Account.is_demo)):
            raise MoodlineError("This platform has accounts of its own. Give the demo another MOODLINE_HOME.")
        for name in names:
            role = Role(name.partition("-")[0])
            account = accounts.find_account(db, f"demo-{name}") or accounts.create_account(db, f"demo-{name}", [role])
            account.is_demo = True
            account.email = f"{account.name}@demo.example"
            accounts.revoke_access(db, account)
            links[name] = accounts.issue_ticket(db, account, CREDENTIAL_LIFETIME)
            tokens[name] = accounts.issue_token(db, account, "demo", [role], CREDENTIAL_LIFETIME)
            audit.record_event(db, audit.Actor(client="demo"), audit.Action.TOKEN_CREATE, object_id=account.id)
    return tokens, links


def wait_for_workers(call_count: int, progress: Progress) -> None:
    """Wait until no job is due. Raise MoodlineError after STALL_TIMEOUT_S without progress."""
    min_pending_count = None
    deadline = 0.0
    while True:
        with open_transaction() as db:
            pending_tasks = list_unfinished_tasks(db)
        progress("Scoring calls", max(0, call_count - sum(task in STAGES for task in pending_tasks)), call_count)
        if not pending_tasks:
            return
        if min_pending_count is None or len(pending_tasks) < min_pending_count:
            min_pending_count = len(pending_tasks)
            deadline = time.monotonic() + STALL_TIMEOUT_S
        if time.monotonic() > deadline:
            raise MoodlineError("The workers have stopped making progress. See `moodline status`.")
        time.sleep(0.5)
