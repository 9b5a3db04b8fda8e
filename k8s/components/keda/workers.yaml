apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: preprocessing, namespace: moodline }
spec:
  scaleTargetRef: { name: preprocessing }
  triggers:
    - type: prometheus
      metadata: { query: 'max(moodline_queue_depth{queue="preprocessing"})' }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: features, namespace: moodline }
spec:
  scaleTargetRef: { name: features }
  triggers:
    - type: prometheus
      metadata: { query: 'max(moodline_queue_depth{queue="features"})' }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: emotion, namespace: moodline }
spec:
  scaleTargetRef: { name: emotion }
  triggers:
    - type: prometheus
      metadata: { query: 'max(moodline_queue_depth{queue="emotion"})' }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: mood, namespace: moodline }
spec:
  scaleTargetRef: { name: mood }
  triggers:
    - type: prometheus
      metadata: { query: 'max(moodline_queue_depth{queue="mood"})' }
