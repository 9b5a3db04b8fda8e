"""Tells a worker's main process which job each Celery task is running, since the messages carry no arguments."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from moodline.db.models import Job


@dataclass(frozen=True)
class RunningJob:
    """A job, and the Celery task and pool process that run it."""

    id: int
    task: str
    celery_task_id: str
    process_id: int


@dataclass(frozen=True)
class RunningJobs:
    """A JSON file for each running job, named by the id of the process that runs it."""

    directory: Path

    @contextmanager
    def track_job(self, celery_task_id: str, job: Job) -> Iterator[None]:
        """List job as running until the context exits. If the process is killed, the entry remains."""
        path = self._get_path(os.getpid())
        path.write_text(json.dumps(asdict(RunningJob(job.id, job.task, celery_task_id, os.getpid()))))
        try:
            yield
        finally:
            path.unlink(missing_ok=True)

    def list_jobs(self) -> list[RunningJob]:
        """Return a snapshot of the running jobs."""
        jobs = []
        for path in self.directory.glob("*.json"):
            with suppress(FileNotFoundError, json.JSONDecodeError):  # it is being written or removed
                jobs.append(RunningJob(**json.loads(path.read_text())))
        return jobs

    def pop_job(self, celery_task_id: str) -> RunningJob | None:
        """Remove and return the entry of a Celery task, or return None if it was running no job."""
        for job in self.list_jobs():
            if job.celery_task_id == celery_task_id:
                self._get_path(job.process_id).unlink(missing_ok=True)
                return job
        return None

    def _get_path(self, process_id: int) -> Path:
        return self.directory / f"{process_id}.json"
