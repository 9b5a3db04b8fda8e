# Postgres, Redis and S3 from your provider. Put in their addresses, and narrow network.yaml to them.
namespace: moodline
resources: [../../base, network.yaml]
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - DATABASE_OWNER=moodline
      - DATABASE_ADDRESS=postgres.invalid:5432/moodline
      - REDIS_ADDRESS=redis.invalid:6379/0
      - STORE_URL=https://s3.invalid
      - MOODLINE_S3_BUCKET=moodline
      - MOODLINE_S3_REGION=us-east-1
