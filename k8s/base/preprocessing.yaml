apiVersion: apps/v1
kind: Deployment
metadata:
  name: preprocessing
  labels: { role: worker }
spec:
  selector:
    matchLabels: { app: preprocessing }
  template:
    metadata:
      labels: { app: preprocessing, role: worker }
    spec:
      containers:
        - name: main
          args: [serve, preprocessing]
          env:
            - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: PREPROCESSING_DATABASE_PASSWORD } } }
            - { name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
            - { name: MOODLINE_DATABASE_URL, value: "postgresql://moodline_preprocessing:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)?sslmode=verify-full" }
            - { name: MOODLINE_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@$(REDIS_ADDRESS)" }
            - { name: MOODLINE_S3_URL, value: "$(STORE_URL)" }
            - { name: MOODLINE_S3_ACCESS_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: PREPROCESSING_STORE_KEY } } }
            - { name: MOODLINE_S3_SECRET_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: PREPROCESSING_STORE_SECRET } } }
            - { name: MOODLINE_AUDIO_KEY_FILE, value: /secrets/audio/key }
            - { name: MOODLINE_BACKUP_RECIPIENT_FILE, value: /secrets/backup/recipient }
            - { name: MOODLINE_BACKUPS, value: /backups }
            - { name: MOODLINE_ANNOTATION_RECIPIENT_FILE, value: /secrets/annotation-recipient/recipient }
          volumeMounts:
            - { name: annotation-recipient, mountPath: /secrets/annotation-recipient, readOnly: true }
            - { name: audio, mountPath: /secrets/audio, readOnly: true }
            - { name: backup, mountPath: /secrets/backup, readOnly: true }
            - { name: backups, mountPath: /backups }
      volumes:
        - { name: annotation-recipient, secret: { secretName: moodline-annotation-recipient } }
        - { name: audio, secret: { secretName: moodline-audio } }
        - { name: backup, secret: { secretName: moodline-backup } }
        - { name: backups, persistentVolumeClaim: { claimName: backups } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: preprocessing }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: preprocessing }
