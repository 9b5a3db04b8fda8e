# Holds every key, so it runs only while an operator has scaled it up.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  labels: { role: task }
spec:
  replicas: 0
  selector:
    matchLabels: { app: operator }
  template:
    metadata:
      labels: { app: operator, role: task }
    spec:
      containers:
        - name: main
          command: [sleep, infinity]
          env:
            - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_DATABASE_PASSWORD } } }
            - { name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
            - { name: MOODLINE_DATABASE_URL, value: "postgresql://$(DATABASE_OWNER):$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)?sslmode=verify-full" }
            - { name: MOODLINE_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@$(REDIS_ADDRESS)" }
            - { name: MOODLINE_S3_URL, value: "$(STORE_URL)" }
            - { name: MOODLINE_S3_ACCESS_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_KEY } } }
            - { name: MOODLINE_S3_SECRET_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_SECRET } } }
            - { name: MOODLINE_AUDIO_KEY_FILE, value: /secrets/audio/key }
            - { name: MOODLINE_AUDIT_KEY_FILE, value: /secrets/audit/key }
            - { name: MOODLINE_RECORDS_KEY_FILE, value: /secrets/records/key }
            - { name: MOODLINE_BACKUP_RECIPIENT_FILE, value: /secrets/backup/recipient }
            - { name: MOODLINE_BACKUPS, value: /backups }
          volumeMounts:
            - { name: audio, mountPath: /secrets/audio, readOnly: true }
            - { name: audit, mountPath: /secrets/audit, readOnly: true }
            - { name: records, mountPath: /secrets/records, readOnly: true }
            - { name: backup, mountPath: /secrets/backup, readOnly: true }
            - { name: backups, mountPath: /backups }
      volumes:
        - { name: audio, secret: { secretName: moodline-audio } }
        - { name: audit, secret: { secretName: moodline-audit } }
        - { name: records, secret: { secretName: moodline-records } }
        - { name: backup, secret: { secretName: moodline-backup } }
        - { name: backups, persistentVolumeClaim: { claimName: backups } }
