"""Claims and runs training jobs, which can take hours and so hold a lease instead of a row lock.

The lease is the job's `due_at`, which a thread keeps in the future. After a crash it expires, and the job is retried.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta

from sqlalchemy import exists, func, select, update

from moodline.db.engine import acquire_advisory_lock, open_transaction
from moodline.db.models import Job, Task
from moodline.infra.jobs import runner
from moodline.infra.outages import OUTAGES

LEASE_DURATION = timedelta(seconds=60)
RENEWAL_INTERVAL_S = 15
TrainingHandlers = Mapping[Task, Callable[[Job], runner.Handler]]
"""A training handler trains with no transaction open, and returns the handler that stores its result."""


def claim_training(queue: str, tasks: list[Task]) -> Job | None:
    """Claim and return the next due job of tasks, or return None. Only one of them runs at a time, on any replica."""
    of_tasks = (Job.queue == queue, Job.task.in_(tasks))
    with open_transaction() as db:
        acquire_advisory_lock(db, f"{queue} training")
        if db.scalar(select(exists().where(*of_tasks, Job.attempts > 0, Job.due_at > func.now()))):
            return None
        query = select(Job).where(*of_tasks, Job.due_at <= func.now()).order_by(Job.priority, Job.due_at)
        job = db.scalar(query.limit(1).with_for_update(skip_locked=True))
        if job:
            runner.start_attempt(job, LEASE_DURATION)
    return job


def run_training(job: Job, handlers: TrainingHandlers) -> None:
    """Run a claimed training. Its result is discarded if another replica has finished the job meanwhile."""
    with runner.record_outcome(job):
        with _renew_lease(job.id):
            store_result = handlers[job.task](job)
        runner.complete_job(job.id, store_result)


@contextmanager
def _renew_lease(job_id: int) -> Iterator[None]:
    finished = threading.Event()

    def renew_until_finished() -> None:
        while not finished.wait(RENEWAL_INTERVAL_S):
            with suppress(*OUTAGES), open_transaction() as db:
                db.execute(update(Job).filter_by(id=job_id).values(due_at=func.now() + LEASE_DURATION))

    thread = threading.Thread(target=renew_until_finished, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
