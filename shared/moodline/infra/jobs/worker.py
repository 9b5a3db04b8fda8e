"""A service's Celery worker. Celery's hard time limits terminate a job that hangs.

The pool has MOODLINE_PROCESSES + 1 processes. Backlogs and retries occupy at most MOODLINE_PROCESSES of them, so
neither a long backlog nor a hung job delays a new recording.
"""

import gc
import logging
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from celery import current_task, signals
from filelock import FileLock, Timeout

from moodline.db.engine import get_engine
from moodline.infra.jobs import runner, training
from moodline.infra.jobs.broker import (
    JOB_TASK_NAME,
    TRAINING_TASK_NAME,
    announce_service,
    get_celery,
    get_training_queue,
    notify_queue,
)
from moodline.infra.jobs.running_jobs import RunningJobs
from moodline.infra.observability import metrics, probes
from moodline.infra.outages import OUTAGES
from moodline.infra.storage import object_store
from moodline.settings import get_settings

# One Celery task starts jobs for this long, so that short jobs do not each cost a message.
BATCH_DURATION_S = 1
TRAINING_TIMEOUT_S = 12 * 3600
STALL_TIMEOUT_S = 120

log = logging.getLogger(__name__)


def run_worker(
    queue: str, handlers: runner.Handlers, training_handlers: training.TrainingHandlers | None = None
) -> None:
    """Run the jobs of queue until SIGTERM. Jobs that still run MOODLINE_STOP_S later are terminated and released."""
    with tempfile.TemporaryDirectory(prefix="moodline-worker-") as directory:
        _Worker(queue, handlers, training_handlers or {}, Path(directory)).start_pool()


class _Worker:
    def __init__(
        self, queue: str, handlers: runner.Handlers, training_handlers: training.TrainingHandlers, directory: Path
    ) -> None:
        self.queue = queue
        self.queues = [queue, get_training_queue(queue)] if training_handlers else [queue]
        self.handlers = handlers
        self.training_handlers = training_handlers
        self.directory = directory
        self.running_jobs = RunningJobs(directory)

    def start_pool(self) -> None:
        _register_task(JOB_TASK_NAME, self._run_jobs, get_settings().job_s + BATCH_DURATION_S)
        _register_task(TRAINING_TASK_NAME, self._run_training, TRAINING_TIMEOUT_S)
        signals.worker_process_init.connect(_reset_connections)
        signals.task_failure.connect(self._report_killed_job, weak=False)
        signals.worker_ready.connect(lambda **_: _start_thread(self._run_sweeper), weak=False)
        signals.worker_shutting_down.connect(lambda **_: _start_thread(self._stop_after_timeout), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery from replacing the JSON log
        gc.freeze()  # otherwise a full collection touches every imported object, and unshares its memory page
        worker = get_celery().Worker(
            hostname=f"{self.queue}@{socket.gethostname()}",
            queues=self.queues,
            concurrency=get_settings().processes + 1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        )
        worker.start()

    def _run_jobs(self) -> None:
        deadline = time.monotonic() + BATCH_DURATION_S
        should_notify = True
        with self._try_backlog_lock() as can_run_backlog:
            while time.monotonic() < deadline:
                job = runner.claim_job(
                    self.queue, list(self.handlers), new_only=not can_run_backlog, should_notify=should_notify
                )
                if job is None:
                    return
                should_notify = False
                with self.running_jobs.track_job(current_task.request.id, job):
                    runner.run_job(job, self.handlers)
        notify_queue(self.queue)

    def _run_training(self) -> None:
        job = training.claim_training(self.queue, list(self.training_handlers))
        if job:
            with self.running_jobs.track_job(current_task.request.id, job):
                training.run_training(job, self.training_handlers)

    @contextmanager
    def _try_backlog_lock(self) -> Iterator[bool]:
        """Yield whether this process holds one of MOODLINE_PROCESSES locks. The kernel releases it on a crash."""
        for index in range(get_settings().processes):
            try:
                lock = FileLock(self.directory / f"backlog-{index}.lock").acquire(blocking=False)
            except Timeout:
                continue
            with lock:
                yield True
            return
        yield False

    def _report_killed_job(self, task_id: str, **_: object) -> None:
        """Log the job of a Celery task whose process crashed or exceeded its time limit."""
        job = self.running_jobs.pop_job(task_id)
        if job:
            log.error("job.killed", extra={"task": job.task, "job": job.id})
            metrics.JOBS.labels(job.task, "killed").inc()

    def _run_sweeper(self) -> None:
        """Notify the queues periodically, which starts the jobs whose message was lost or whose retry is due."""
        last_consumed_at = time.monotonic()
        while True:
            with probes.FORK_LOCK:
                unconsumed = [notify_queue(queue) for queue in self.queues]
                announce_service(self.queue)
            if not any(unconsumed) or self.running_jobs.list_jobs():
                last_consumed_at = time.monotonic()
            if time.monotonic() - last_consumed_at > STALL_TIMEOUT_S + 3 * get_settings().sweep_s:
                # Celery's consumer does not recover from this state; exit so that the supervisor restarts it.
                log.error("worker.deaf")
                os._exit(1)
            probes.record_heartbeat()
            time.sleep(get_settings().sweep_s)

    def _stop_after_timeout(self) -> None:
        time.sleep(get_settings().stop_s)
        # A process may claim one more job while the others are being terminated.
        while jobs := self.running_jobs.list_jobs():
            for job in jobs:
                with suppress(ProcessLookupError):
                    os.kill(job.process_id, signal.SIGKILL)
                self.running_jobs.pop_job(job.celery_task_id)
                with suppress(*OUTAGES):
                    runner.release_job(job.id)
                    log.info("job.handed_back", extra={"task": job.task, "job": job.id})
        os._exit(0)


def _register_task(name: str, function: Callable[[], None], time_limit_s: float) -> None:
    def run_task() -> None:
        # The pool's handler raises SystemExit, which a decoder's callback could report as a damaged file.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        try:
            function()
        except OUTAGES as error:
            log.warning("database.unreachable", extra={"error": type(error).__name__})

    # Late acknowledgement keeps a busy process from prefetching a message that an idle one could run.
    get_celery().task(run_task, name=name, time_limit=time_limit_s, acks_late=True)


def _reset_connections(**_: object) -> None:
    """Drop the connections that a forked process inherited from its parent."""
    get_engine().dispose(close=False)
    object_store.get_client.cache_clear()


def _start_thread(target: Callable[[], None]) -> None:
    threading.Thread(target=target, daemon=True).start()
