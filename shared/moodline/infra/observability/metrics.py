"""Prometheus counters. No label identifies a participant or a recording."""

from prometheus_client import Counter, Histogram

JOBS = Counter("moodline_jobs", "Attempts at jobs: done, failed, postponed or killed.", ["task", "outcome"])
JOB_SECONDS = Histogram(
    "moodline_job_seconds", "Time in each stage.", ["task"], buckets=(0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
)
RECEIPTS = Counter("moodline_receipts", "Recordings accepted.")
UNSCORED = Counter("moodline_unscored", "Recordings that ended without a score.", ["reason"])
REJECTIONS = Counter("moodline_refusals", "Requests rejected or failed.", ["code"])
