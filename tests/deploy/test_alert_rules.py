import re
import shutil
import subprocess

import pytest
import yaml

from moodline_cli.services import SERVICES
from tests.deploy.stacks import ROOT

RULES = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"][0]["rules"]
HEALTHY_SERIES = {
    **{f'moodline_service_info{{name="{name}"}}': "1x120" for name in SERVICES},
    'moodline_server_up{server="redis"}': "1x120",
    'moodline_refusals_total{code="unavailable"}': "3x120",
    'moodline_queue_oldest_seconds{queue="mood"}': "5x120",
    'moodline_failing_jobs{task="mood.notify"}': "_x120",
    "moodline_jobs_held_by_key": "0x120",
    "moodline_paging_up": "1x120",
    "moodline_undeliverable_urgent_alerts": "0x120",
    "moodline_unowned_alerts": "0x120",
    "moodline_recordings_set_aside": "0x120",
    "moodline_backup_age_seconds": "90000x120",
}
FAULT_SERIES = {
    "MoodlineServiceDown": ('moodline_service_info{name="mood"}', "_x120"),
    "MoodlineServerDown": ('moodline_server_up{server="redis"}', "0x120"),
    "MoodlineStorageFailing": ('moodline_refusals_total{code="unavailable"}', "0+1x120"),
    "MoodlineQueueStuck": ('moodline_queue_oldest_seconds{queue="mood"}', "0+60x120"),
    "MoodlineJobFailing": ('moodline_failing_jobs{task="mood.notify"}', "1x120"),
    "MoodlineWrongKey": ("moodline_jobs_held_by_key", "3x120"),
    "MoodlineNobodyPaged": ("moodline_paging_up", "0x120"),
    "MoodlineAlertUndeliverable": ("moodline_undeliverable_urgent_alerts", "1x120"),
    "MoodlineRecordingsSetAside": ("moodline_recordings_set_aside", "2x120"),
    "MoodlineBackupOld": ("moodline_backup_age_seconds", "200000x120"),
}


def test_runbook_documents_every_alert_rule():
    assert {rule["alert"] for rule in RULES} == set(FAULT_SERIES)
    assert set(re.findall(r"`(Moodline\w+)`", (ROOT / "docs/how-to/runbook.md").read_text())) == set(FAULT_SERIES)


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool, which comes with Prometheus, is not installed")
def test_promtool_fires_each_alert_only_for_its_fault(tmp_path):
    def build_case(series, alerts):
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
        check = {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "90m",
            "exp_samples": firing,
        }
        input_series = [{"series": name, "values": values} for name, values in series.items()]
        return {"interval": "1m", "input_series": input_series, "promql_expr_test": [check]}

    cases = [
        build_case(HEALTHY_SERIES, []),
        *(build_case(HEALTHY_SERIES | dict([fault]), [alert]) for alert, fault in FAULT_SERIES.items()),
    ]
    (tmp_path / "cases.yml").write_text(yaml.dump({"rule_files": [str(ROOT / "deploy/alerts.yml")], "tests": cases}))
    subprocess.run(["promtool", "check", "config", ROOT / "deploy/prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", tmp_path / "cases.yml"], check=True)
