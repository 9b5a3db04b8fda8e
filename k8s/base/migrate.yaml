# The services wait for this. It goes away soon after, so that the next release can apply it again.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: { role: task }
spec:
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: { app: migrate, role: task }
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          args: [migrate]
          env:
            - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_DATABASE_PASSWORD } } }
            - { name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
            - { name: MOODLINE_DATABASE_URL, value: "postgresql://$(DATABASE_OWNER):$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)?sslmode=verify-full" }
            - { name: MOODLINE_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@$(REDIS_ADDRESS)" }
            - { name: MOODLINE_S3_URL, value: "$(STORE_URL)" }
            - { name: MOODLINE_S3_ACCESS_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_KEY } } }
            - { name: MOODLINE_S3_SECRET_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_SECRET } } }
