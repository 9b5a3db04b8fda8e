# Scales the workers by the depth of their queues. It needs KEDA, and a Prometheus that scrapes the records service.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [workers.yaml]
patches:
  - target: { kind: ScaledObject }
    patch: |
      - { op: add, path: /spec/triggers/0/metadata/serverAddress, value: "http://prometheus.monitoring.svc:9090" }
      - { op: add, path: /spec/triggers/0/metadata/threshold, value: "20" }
      # Never 0: a worker's sweeper is what starts retries and timed jobs.
      - { op: add, path: /spec/minReplicaCount, value: 1 }
      - { op: add, path: /spec/maxReplicaCount, value: 8 }
