# Prometheus rules. docs/how-to/runbook.md says what to do about each.
groups:
  - name: moodline
    rules:
      - alert: MoodlineServiceDown
        expr: >-
          absent(moodline_service_info{name="ingest"}) or absent(moodline_service_info{name="preprocessing"})
          or absent(moodline_service_info{name="features"}) or absent(moodline_service_info{name="emotion"})
          or absent(moodline_service_info{name="mood"}) or absent(moodline_service_info{name="records"})
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "No {{ $labels.name }} service is running." }
      - alert: MoodlineServerDown
        expr: min by (server) (moodline_server_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "A service cannot reach {{ $labels.server }}." }
      - alert: MoodlineStorageFailing
        expr: >-
          sum(increase(moodline_refusals_total{code=~"unavailable|internal"}[10m])) > 0
          or sum(increase(moodline_jobs_total{outcome="postponed"}[10m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations: { summary: "Requests or jobs keep failing. Storage may be full." }
      - alert: MoodlineQueueStuck
        expr: max by (queue) (moodline_queue_oldest_seconds) > 1800
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "A {{ $labels.queue }} job has waited for over 30 minutes." }
      - alert: MoodlineJobFailing
        expr: max by (task) (moodline_failing_jobs) > 0
        for: 15m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.task }} keeps failing." }
      - alert: MoodlineWrongKey
        expr: max(moodline_jobs_held_by_key) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "A worker's audio key is wrong or unreadable, so no call is scored." }
      - alert: MoodlineNobodyPaged
        expr: min(moodline_paging_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "No channel for alerts is configured, or one is failing." }
      - alert: MoodlineAlertUndeliverable
        expr: max(moodline_undeliverable_urgent_alerts) + max(moodline_unowned_alerts) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "An urgent alert cannot be delivered, or an open alert has no owner." }
      - alert: MoodlineRecordingsSetAside
        expr: max(moodline_recordings_set_aside) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} recordings were set aside." }
      - alert: MoodlineBackupOld
        expr: max(moodline_backup_age_seconds) > 36 * 3600
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "There has been no faultless backup for 36 hours." }
