namespace: moodline
resources:
  - namespace.yaml
  - network.yaml
  - ../../deploy
  - proxy.yaml
  - ingest.yaml
  - preprocessing.yaml
  - features.yaml
  - emotion.yaml
  - mood.yaml
  - records.yaml
  - migrate.yaml
  - backup.yaml
  - operator.yaml
configMapGenerator:
  - name: settings
    envs: [settings.env]
patches:
  - { path: patches/confined.yaml, target: { kind: Deployment|Job } }
  - { path: patches/moodline.yaml, target: { labelSelector: "role in (web, worker, task)" } }
  - { path: patches/service.yaml, target: { labelSelector: "role in (web, worker)" } }
  - { path: patches/owner.yaml, target: { labelSelector: role=task } }
# Build the Dockerfile, push it to your registry, and name it here.
images:
  - { name: moodline, newName: moodline, newTag: 0.1.0 }
