# Its pod lies deeper than the others', where the shared patches do not reach.
apiVersion: batch/v1
kind: CronJob
metadata: { name: backup }
spec:
  schedule: 17 3 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        metadata:
          labels: { app: backup, role: task }
        spec:
          restartPolicy: OnFailure
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: main
              image: moodline
              args: [backup, --scheduled]
              securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
              resources: { requests: { cpu: 250m, memory: 512Mi }, limits: { memory: 2Gi } }
              envFrom: [{ configMapRef: { name: settings } }]
              env:
                - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_DATABASE_PASSWORD } } }
                - { name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
                - { name: MOODLINE_DATABASE_URL, value: "postgresql://$(DATABASE_OWNER):$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)?sslmode=verify-full" }
                - { name: MOODLINE_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@$(REDIS_ADDRESS)" }
                - { name: MOODLINE_S3_URL, value: "$(STORE_URL)" }
                - { name: MOODLINE_S3_ACCESS_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_KEY } } }
                - { name: MOODLINE_S3_SECRET_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_SECRET } } }
                - { name: MOODLINE_AUDIT_KEY_FILE, value: /secrets/audit/key }
                - { name: MOODLINE_BACKUP_RECIPIENT_FILE, value: /secrets/backup/recipient }
                - { name: MOODLINE_BACKUPS, value: /backups }
              volumeMounts:
                - { name: audit, mountPath: /secrets/audit, readOnly: true }
                - { name: backup, mountPath: /secrets/backup, readOnly: true }
                - { name: backups, mountPath: /backups }
                - { name: ca, mountPath: /secrets/ca, readOnly: true }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - { name: ca, secret: { secretName: moodline-ca } }
            - { name: tmp, emptyDir: {} }
            - { name: audit, secret: { secretName: moodline-audit } }
            - { name: backup, secret: { secretName: moodline-backup } }
            - { name: backups, persistentVolumeClaim: { claimName: backups } }
---
# Also holds the ledger of erasures, which every preprocessing worker writes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: backups }
spec:
  accessModes: [ReadWriteMany]
  resources: { requests: { storage: 200Gi } }
