# `deploy/up` makes the secrets and .env, and starts this. See docs/how-to/operators.md.
name: moodline

# A name with no value is passed on from .env.
x-common: &common
  MOODLINE_REDIS_URL: rediss://:${REDIS_PASSWORD:?run deploy/up}@redis:6379/0
  MOODLINE_CA_FILE: /secrets/ca/ca.crt
  PGSSLROOTCERT: /secrets/ca/ca.crt
  MOODLINE_HOST: 0.0.0.0
  MOODLINE_MONITOR_PORT: "9090"
  MOODLINE_PUBLIC_URL: ${MOODLINE_PUBLIC_URL:-https://localhost:8400}
  MOODLINE_AUDIO_DAYS:
  MOODLINE_BACKUP_DAYS:
  MOODLINE_DECLIPPER:
  MOODLINE_DETECTOR:
  MOODLINE_HIGH_HAMD:
  MOODLINE_HIGH_YMRS:
  MOODLINE_IDLE_MINUTES:
  MOODLINE_JOB_S:
  MOODLINE_KEEP_FEATURES:
  MOODLINE_LABEL_RULE:
  MOODLINE_NO_CALLS_DAYS:
  MOODLINE_NO_HEARTBEAT_DAYS:
  MOODLINE_PROCESSES:
  MOODLINE_RETRY_S:
  MOODLINE_S3_BUCKET:
  MOODLINE_S3_REGION:
  MOODLINE_SESSION_HOURS:
  MOODLINE_SPEECH_THRESHOLD:
  MOODLINE_STOP_S:
  MOODLINE_SWEEP_S:
  MOODLINE_URGENT_REPEAT_S:
  MOODLINE_WATCH_S:
x-store: &store
  <<: *common
  MOODLINE_S3_URL: ${MOODLINE_S3_URL:-https://store:9000}
x-web: &web
  <<: *store
  MOODLINE_PORT: "8000"
  MOODLINE_PROXIES: "*" # only the proxy is published, and it replaces what clients claim
  MOODLINE_TLS_CERTIFICATE_FILE: /secrets/web/public.crt
  MOODLINE_TLS_KEY_FILE: /secrets/web/private.key
  MOODLINE_AUDIT_KEY_FILE: /secrets/audit/key
x-audio: &audio
  <<: *store
  MOODLINE_AUDIO_KEY_FILE: /secrets/audio/key
x-owner: &owner
  <<: *store
  MOODLINE_DATABASE_URL: postgresql://moodline:${OWNER_DATABASE_PASSWORD:?}@postgres:5432/moodline?sslmode=verify-full
  MOODLINE_S3_ACCESS_KEY: ${OWNER_STORE_KEY:-moodline}
  MOODLINE_S3_SECRET_KEY: ${OWNER_STORE_SECRET:?}
x-backups: &backups
  MOODLINE_BACKUPS: /backups
  MOODLINE_BACKUP_RECIPIENT_FILE: /secrets/backup/recipient
x-mounts:
  - &ca ./secrets/ca:/secrets/ca:ro
  - &audio-key ./secrets/audio:/secrets/audio:ro
  - &audit-key ./secrets/audit:/secrets/audit:ro
  - &recipient ./secrets/backup:/secrets/backup:ro
  - &web-certificate ./secrets/web:/secrets/web:ro
  - &backup-folder ${MOODLINE_BACKUPS:-./backups}:/backups
x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: { core: 0 } # a core dump would hold audio
  mem_limit: 2g
  memswap_limit: 2g
  cpus: 2
  pids_limit: 1024
  networks: [inside]
  logging: { driver: local }
x-moodline: &moodline
  <<: *confined
  image: moodline
  pull_policy: never
  init: true
  depends_on:
    migrate: { condition: service_completed_successfully }
x-service: &service
  <<: *moodline
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9090/readyz')"]
    interval: 15s
    timeout: 14s
    start_period: 3m
x-audio-worker: &audio-worker
  <<: *service
  mem_limit: 4g
  memswap_limit: 4g

services:
  proxy:
    <<: *confined
    image: caddy:2.11
    user: "10001:10001"
    cap_add: [NET_BIND_SERVICE] # its program is marked with this, and does not start without
    environment: { XDG_CONFIG_HOME: /tmp, XDG_DATA_HOME: /tmp }
    volumes: [./deploy/Caddyfile:/etc/caddy/Caddyfile:ro, ./secrets/proxy:/secrets/proxy:ro, *ca]
    networks: [door, outside]
    ports: ["${MOODLINE_LISTEN:-127.0.0.1}:8400:8400", "${MOODLINE_LISTEN:-127.0.0.1}:8401:8401"]
    healthcheck: { test: [CMD, nc, -z, 127.0.0.1, "8401"], interval: 15s }

  ingest:
    <<: *service
    command: [serve, ingest]
    environment:
      <<: *web
      MOODLINE_DATABASE_URL: postgresql://moodline_ingest:${INGEST_DATABASE_PASSWORD:?}@postgres:5432/moodline?sslmode=verify-full
      MOODLINE_S3_ACCESS_KEY: ${INGEST_STORE_KEY:-moodline_ingest}
      MOODLINE_S3_SECRET_KEY: ${INGEST_STORE_SECRET:?}
    volumes: [*ca, *audit-key, *web-certificate]
    networks: [inside, door]
  preprocessing:
    <<: *audio-worker
    command: [serve, preprocessing]
    environment:
      <<: [*audio, *backups]
      MOODLINE_DATABASE_URL: postgresql://moodline_preprocessing:${PREPROCESSING_DATABASE_PASSWORD:?}@postgres:5432/moodline?sslmode=verify-full
      MOODLINE_S3_ACCESS_KEY: ${PREPROCESSING_STORE_KEY:-moodline_preprocessing}
      MOODLINE_S3_SECRET_KEY: ${PREPROCESSING_STORE_SECRET:?}
      MOODLINE_ANNOTATION:
      MOODLINE_ANNOTATION_QUOTA:
      MOODLINE_ANNOTATION_RECIPIENT_FILE: /secrets/annotation-recipient/recipient
    volumes: [*ca, *audio-key, *recipient, *backup-folder, ./secrets/annotation-recipient:/secrets/annotation-recipient:ro]
  features:
    <<: *audio-worker
    command: [serve, features]
    environment:
      <<: *audio
      MOODLINE_DATABASE_URL: postgresql://moodline_features:${FEATURES_DATABASE_PASSWORD:?}@postgres:5432/moodline?sslmode=verify-full
      MOODLINE_S3_ACCESS_KEY: ${FEATURES_STORE_KEY:-moodline_features}
      MOODLINE_S3_SECRET_KEY: ${FEATURES_STORE_SECRET:?}
    volumes: [*ca, *audio-key]
  emotion:
    <<: *audio-worker
    command: [serve, emotion]
    environment:
      <<: *audio
      MOODLINE_DATABASE_URL: postgresql://moodline_emotion:${EMOTION_DATABASE_PASSWORD:?}@postgres:5432/moodline?sslmode=verify-full
      MOODLINE_S3_ACCESS_KEY: ${EMOTION_STORE_KEY:-moodline_emotion}
      MOODLINE_S3_SECRET_KEY: ${EMOTION_STORE_SECRET:?}
    volumes: [*ca, *audio-key]
  mood:
    <<: *service
    command: [serve, mood]
    environment:
      <<: *common
      MOODLINE_DATABASE_URL: postgresql://moodline_mood:${MOOD_DATABASE_PASSWORD:?}@postgres:5432/moodline?sslmode=verify-full
      MOODLINE_ESCALATION_S:
      MOODLINE_SMTP_URL:
      MOODLINE_SMTP_FROM:
      MOODLINE_SMTP_USER:
      MOODLINE_SMTP_PASSWORD:
      MOODLINE_WEBHOOK_URL:
      MOODLINE_WEBHOOK_SECRET:
    volumes: [*ca]
    networks: [inside, outside]
  records:
    <<: *service
    command: [serve, records]
    environment:
      <<: *web
      MOODLINE_DATABASE_URL: postgresql://moodline_records:${RECORDS_DATABASE_PASSWORD:?}@postgres:5432/moodline?sslmode=verify-full
      MOODLINE_S3_ACCESS_KEY: ${RECORDS_STORE_KEY:-moodline_records}
      MOODLINE_S3_SECRET_KEY: ${RECORDS_STORE_SECRET:?}
      MOODLINE_RECORDS_KEY_FILE: /secrets/records/key
      MOODLINE_ANNOTATION_KEY_FILE: /secrets/annotation/key
      MOODLINE_INGEST_URL:
      MOODLINE_OIDC_ISSUER:
      MOODLINE_OIDC_CLIENT_ID:
      MOODLINE_OIDC_CLIENT_SECRET:
    volumes: [*ca, *audit-key, *web-certificate, ./secrets/records:/secrets/records:ro, ./secrets/annotation:/secrets/annotation:ro]
    networks: [inside, door, outside]

  migrate:
    <<: *moodline
    command: [migrate]
    restart: "no"
    env_file: .env
    environment: *owner
    volumes: [*ca]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
      store: { condition: service_started }
  backup:
    <<: *moodline
    entrypoint: [sh, -c, "while :; do moodline backup --scheduled && sleep 86400 || sleep 3600; done"]
    environment:
      <<: [*owner, *backups]
      MOODLINE_AUDIT_KEY_FILE: /secrets/audit/key
    volumes: [*ca, *audit-key, *recipient, *backup-folder]
  # For `docker compose run --rm operator setup NAME`, and likewise status, restore and keys.
  operator:
    <<: *moodline
    profiles: [operator]
    restart: "no"
    user: root
    cap_add: [DAC_OVERRIDE, FOWNER] # to enter your private secrets folder
    depends_on: {}
    env_file: .env
    environment:
      <<: [*owner, *backups]
      MOODLINE_TOKEN:
      MOODLINE_AUDIO_KEY_FILE: /secrets/audio/key
      MOODLINE_AUDIT_KEY_FILE: /secrets/audit/key
      MOODLINE_RECORDS_KEY_FILE: /secrets/records/key
    volumes: [./secrets:/secrets, *backup-folder]

  postgres:
    <<: *confined
    image: postgres:18
    user: postgres
    environment: { POSTGRES_USER: moodline, POSTGRES_PASSWORD: "${OWNER_DATABASE_PASSWORD:?}" }
    # Postgres takes only a key that it alone can read.
    entrypoint: [sh, -c, 'install -m 600 /tls/private.key /tmp/key && exec docker-entrypoint.sh "$$@"', --]
    command:
      - postgres
      - --ssl=on
      - --ssl_cert_file=/tls/public.crt
      - --ssl_key_file=/tmp/key
      - --max_connections=200
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    shm_size: 256m
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    volumes: [postgres:/var/lib/postgresql, ./secrets/postgres:/tls:ro]
    healthcheck: { test: [CMD, pg_isready, --host, 127.0.0.1, --username, moodline], interval: 5s, start_period: 2m }
  redis:
    <<: *confined
    image: redis:8
    user: redis
    environment: { REDISCLI_AUTH: "${REDIS_PASSWORD:?}" }
    # The password comes in a file, where no list of processes shows it.
    entrypoint: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" > /tmp/conf && exec redis-server /tmp/conf "$$@"', --]
    command: >-
      --save "" --port 0 --tls-port 6379 --tls-auth-clients no
      --tls-cert-file /tls/public.crt --tls-key-file /tls/private.key
    volumes: [./secrets/redis:/tls:ro]
    healthcheck: { test: [CMD, redis-cli, -e, --tls, --insecure, ping], interval: 5s }
  store:
    <<: *confined
    image: ${MOODLINE_STORE_IMAGE:-pgsty/silo:RELEASE.2026-10-26T00-00-00Z}
    command: [server, --certs-dir, /tls, /data]
    environment:
      HOME: /tmp
      MINIO_ROOT_USER: moodline
      MINIO_ROOT_PASSWORD: ${OWNER_STORE_SECRET:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: [store:/data, ./secrets/store:/tls:ro]
    healthcheck: { test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/9000"], interval: 15s }
  prometheus:
    <<: *confined
    profiles: [watch]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    networks: [inside, outside]

networks:
  # What holds the audio key can reach nothing else, unless the store is elsewhere.
  inside: { internal: "${MOODLINE_CLOSED_NETWORK:-true}" }
  door: { internal: true }
  outside:

volumes:
  postgres:
  prometheus:
  store:
