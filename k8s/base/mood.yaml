apiVersion: apps/v1
kind: Deployment
metadata:
  name: mood
  labels: { role: worker }
spec:
  selector:
    matchLabels: { app: mood }
  template:
    metadata:
      labels: { app: mood, role: worker }
    spec:
      containers:
        - name: main
          args: [serve, mood]
          env:
            - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: MOOD_DATABASE_PASSWORD } } }
            - { name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
            - { name: MOODLINE_DATABASE_URL, value: "postgresql://moodline_mood:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)?sslmode=verify-full" }
            - { name: MOODLINE_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@$(REDIS_ADDRESS)" }
            - { name: MOODLINE_SMTP_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: MOODLINE_SMTP_PASSWORD, optional: true } } }
            - { name: MOODLINE_WEBHOOK_URL, valueFrom: { secretKeyRef: { name: moodline-passwords, key: MOODLINE_WEBHOOK_URL, optional: true } } }
            - { name: MOODLINE_WEBHOOK_SECRET, valueFrom: { secretKeyRef: { name: moodline-passwords, key: MOODLINE_WEBHOOK_SECRET, optional: true } } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: mood }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: mood }
