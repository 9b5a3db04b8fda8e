# For `docker compose --profile watch up`. Add your Alertmanager under `alerting`.
global:
  scrape_interval: 30s
  evaluation_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: moodline
    dns_sd_configs:
      - names: [ingest, preprocessing, features, emotion, mood, records]
        type: A
        port: 9090
