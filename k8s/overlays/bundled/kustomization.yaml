# Postgres, Redis and the object store inside the cluster, one of each.
namespace: moodline
resources: [../../base, postgres.yaml, redis.yaml, store.yaml, network.yaml]
patches:
  - { path: server.yaml, target: { kind: StatefulSet } }
images:
  - { name: store, newName: pgsty/silo, newTag: RELEASE.2026-10-26T00-00-00Z }
