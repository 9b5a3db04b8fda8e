apiVersion: apps/v1
kind: Deployment
metadata:
  name: features
  labels: { role: worker }
spec:
  selector:
    matchLabels: { app: features }
  template:
    metadata:
      labels: { app: features, role: worker }
    spec:
      containers:
        - name: main
          args: [serve, features]
          env:
            - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: FEATURES_DATABASE_PASSWORD } } }
            - { name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
            - { name: MOODLINE_DATABASE_URL, value: "postgresql://moodline_features:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)?sslmode=verify-full" }
            - { name: MOODLINE_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@$(REDIS_ADDRESS)" }
            - { name: MOODLINE_S3_URL, value: "$(STORE_URL)" }
            - { name: MOODLINE_S3_ACCESS_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: FEATURES_STORE_KEY } } }
            - { name: MOODLINE_S3_SECRET_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: FEATURES_STORE_SECRET } } }
            - { name: MOODLINE_AUDIO_KEY_FILE, value: /secrets/audio/key }
          volumeMounts:
            - { name: audio, mountPath: /secrets/audio, readOnly: true }
      volumes:
        - { name: audio, secret: { secretName: moodline-audio } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: features }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: features }
