"""Diagnoses a platform's problems, with advice for each."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import moodline_migrations
from moodline.db.engine import open_transaction
from moodline.db.models.jobs import ALERT_QUEUE, Task
from moodline.domain.alerts.paging_status import find_recipient_gaps
from moodline.domain.reanalysis import ReanalysisProgress, measure_reanalysis_progress
from moodline.infra.jobs.broker import is_announced
from moodline.infra.observability.probes import check_servers
from moodline.operations.health import HealthStatus, collect_health_status
from moodline_cli.services import SERVICES

MAX_JOB_WAIT_S = 1800
MAX_BACKUP_AGE_S = 36 * 3600
MIN_FREE_BYTES = 2 << 30
OUTAGE_EFFECTS = {
    "postgres": "Nothing works without it; phones keep their calls.",
    "redis": "Calls are accepted, but not scored until it is back.",
    "store": "Phones are told to try again later.",
}
DELIVERY_ADVICE: dict[str, str] = {
    Task.POST_WEBHOOK: "Alerts are not reaching the webhook. Check MOODLINE_WEBHOOK_URL and its receiver.",
    Task.SEND_EMAIL: "Alerts are not being emailed. Check MOODLINE_SMTP_URL, and the addresses at /accounts.",
}
PAGING_ADVICE = (
    "Give the mood service a working MOODLINE_SMTP_URL or MOODLINE_WEBHOOK_URL (on one machine, run `moodline up` "
    "with it in the environment), give clinicians email addresses, and run `moodline notifications test`."
)


@dataclass(frozen=True)
class Problem:
    """A problem and its remedy. Its fields are keys of `status --json`."""

    what: str
    advice: str
    is_fault: bool = True
    """False for a warning: the platform works, but needs attention."""


def find_platform_problems() -> tuple[dict[str, str], list[Problem]]:
    """Return each part's state as seen from this process, and the problems."""
    is_up = check_servers()
    problems = [
        Problem(f"{name} does not answer. {OUTAGE_EFFECTS[name]}", "Read its log, and check its disk and its address.")
        for name in is_up
        if not is_up[name]
    ]
    if is_up["redis"]:
        is_up |= {name: is_announced(name) for name in SERVICES}
        problems += [
            Problem(f"{name} is not running.", "Start it, or read its log.") for name in SERVICES if not is_up[name]
        ]
    if is_up["postgres"]:
        with open_transaction() as db:
            if moodline_migrations.is_current(db):
                status = collect_health_status(db)
                problems += _find_work_problems(status)
                problems += _describe_reanalysis(measure_reanalysis_progress(db))
                gaps = find_recipient_gaps(db, status.paging)
                problems += [
                    Problem(gap, "An administrator changes this at /accounts.", is_fault=False) for gap in gaps
                ]
            else:
                problems.append(Problem("The database has an earlier schema.", "Run `moodline migrate`."))
    return {name: "ready" if is_responding else "stopped" for name, is_responding in is_up.items()}, problems


def _describe_reanalysis(progress: ReanalysisProgress) -> Iterator[Problem]:
    if progress.participants_left:
        yield Problem(
            f"Stored calls are being analysed again: {progress.calls_left} calls of {progress.participants_left} "
            "participants are left.",
            "Nothing needs to be done. New calls come first, and the results page nobody.",
            is_fault=False,
        )


def _find_paging_problems(status: HealthStatus) -> Iterator[Problem]:
    for problem in status.paging.problems:
        yield Problem(problem, PAGING_ADVICE, is_fault=False)
    count = status.undeliverable_urgent_alerts
    if count:
        yield Problem(
            f"Urgent alerts that cannot be delivered: {count}.", "Tell the clinic now, and then repair paging."
        )
    count = status.unowned_alerts
    if count:
        advice = "No clinician or on-call account is active. Add one, and have them accept the invitation."
        yield Problem(f"Open alerts that nobody can see: {count}.", advice)


def _find_work_problems(status: HealthStatus) -> Iterator[Problem]:
    yield from _find_paging_problems(status)
    for name, queue in status.queues.items():
        if queue.oldest_s > MAX_JOB_WAIT_S:
            yield Problem(
                f"A {name} job has waited for {queue.oldest_s / 60:.0f} minutes, and {queue.depth} are waiting.",
                f"If the log of {'mood' if name == ALERT_QUEUE else name} has job.postponed, storage is down or full. "
                "If it has job.done, add workers.",
            )
    for task, count in status.failing_jobs.items():
        yield Problem(
            f"{task} keeps failing, on {count} jobs.",
            DELIVERY_ADVICE.get(task)
            or f"Look for job.failed in the log of {task.partition('.')[0]}. The jobs keep trying.",
        )
    if status.jobs_held_by_key:
        yield Problem(
            f"A worker's audio key is wrong or unreadable, and {status.jobs_held_by_key} jobs are held.",
            "Put the installation's audio key back into MOODLINE_AUDIO_KEY_FILE. The jobs then resume by themselves.",
        )
    if status.failed_recording_count:
        yield Problem(
            f"{status.failed_recording_count} recordings were marked as failed after a worker failed on them.",
            "Find the cause by job.failed or job.killed in the logs. A coordinator then runs them again at /study.",
            is_fault=False,
        )
    if status.backup_age_s > MAX_BACKUP_AGE_S:
        hours = f"{status.backup_age_s / 3600:.0f}"
        yield Problem(f"There has been no complete backup for {hours} hours.", "Run `moodline backup`.", False)


def find_disk_problems(*directories: Path) -> Iterator[Problem]:
    """Yield a warning for each existing directory whose disk has less than MIN_FREE_BYTES free."""
    for directory in filter(Path.exists, directories):
        free_bytes = shutil.disk_usage(directory).free
        if free_bytes < MIN_FREE_BYTES:
            yield Problem(f"The disk of {directory} has {free_bytes >> 20} MiB free.", "Free some space.", False)
