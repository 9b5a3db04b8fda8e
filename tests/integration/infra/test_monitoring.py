import json
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from moodline.db.engine import open_transaction
from moodline.db.models import Job, Task, get_utc_now
from moodline_cli.local_stack import processes
from moodline_cli.services import SERVICES
from tests.deploy.test_alert_rules import HEALTHY_SERIES
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import create_client, wait_until_idle

pytestmark = pytest.mark.local


def scrape_metrics(home):
    return "".join(create_client(home.get_url(f"{name}-monitor")).get("/metrics").text for name in SERVICES)


def sum_metric(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def test_logs_include_recording_id_and_metrics_omit_it(home, participant, device):
    wait_until_idle()
    before = scrape_metrics(home)
    recording_id = device.upload_audio(generate_wav())
    device.upload_audio(b"not audio")
    device.put_recording(b"not age")
    wait_until_idle()
    after = scrape_metrics(home)
    for name, labels in [
        ("moodline_job_seconds_count", {"task": "emotion.score"}),
        ("moodline_unscored_total", {"reason": "undecodable"}),
        ("moodline_refusals_total", {"code": "not_age"}),
    ]:
        assert sum_metric(after, name, **labels) == sum_metric(before, name, **labels) + 1
    assert all(f"# TYPE {series.partition('{')[0]} " in after for series in HEALTHY_SERIES), (
        "every metric that the alert rules query must be exported"
    )
    assert recording_id not in after and participant.id not in after
    for name in SERVICES:
        assert [
            create_client(home.get_url(f"{name}-monitor")).get(path).status_code for path in ("/healthz", "/readyz")
        ] == [200] * 2
        lines = [
            json.loads(line)
            for line in processes.get_log_path(home, name).read_text().splitlines()
            if recording_id in line
        ]
        assert {(line["service"], line["recording"]) for line in lines} == (
            {(name, recording_id)} if name != "records" else set()
        )


def test_status_reports_overdue_job_and_related_setting(home, moodline):
    times = {"first_due_at": get_utc_now() - timedelta(hours=2), "due_at": get_utc_now() + timedelta(hours=1)}
    with open_transaction() as db:
        job = Job(task=Task.POST_WEBHOOK, queue="mood", priority=0, attempts=9, **times)
        db.add(job)
    try:
        output = moodline("status", status=1, MOODLINE_HOME=str(home.path), MOODLINE_DATABASE_URL="").stdout
        assert "waited for 120 minutes" in output and "MOODLINE_WEBHOOK_URL" in output
        assert sum_metric(scrape_metrics(home), "moodline_queue_oldest_seconds", queue="mood") > 7200
        assert sum_metric(scrape_metrics(home), "moodline_failing_jobs", task="mood.notify") == 1
    finally:
        with open_transaction() as db:
            db.query(Job).filter_by(id=job.id).delete()
