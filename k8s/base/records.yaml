apiVersion: apps/v1
kind: Deployment
metadata:
  name: records
  labels: { role: web }
spec:
  replicas: 2
  selector:
    matchLabels: { app: records }
  template:
    metadata:
      labels: { app: records, role: web }
    spec:
      containers:
        - name: main
          args: [serve, records]
          env:
            - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: RECORDS_DATABASE_PASSWORD } } }
            - { name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
            - { name: MOODLINE_DATABASE_URL, value: "postgresql://moodline_records:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)?sslmode=verify-full" }
            - { name: MOODLINE_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@$(REDIS_ADDRESS)" }
            - { name: MOODLINE_S3_URL, value: "$(STORE_URL)" }
            - { name: MOODLINE_S3_ACCESS_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: RECORDS_STORE_KEY } } }
            - { name: MOODLINE_S3_SECRET_KEY, valueFrom: { secretKeyRef: { name: moodline-passwords, key: RECORDS_STORE_SECRET } } }
            - { name: MOODLINE_AUDIT_KEY_FILE, value: /secrets/audit/key }
            - { name: MOODLINE_RECORDS_KEY_FILE, value: /secrets/records/key }
            - { name: MOODLINE_TLS_CERTIFICATE_FILE, value: /secrets/web/public.crt }
            - { name: MOODLINE_TLS_KEY_FILE, value: /secrets/web/private.key }
            - { name: MOODLINE_PORT, value: "8000" }
            - { name: MOODLINE_PROXIES, value: "*" }
            - { name: MOODLINE_OIDC_CLIENT_SECRET, valueFrom: { secretKeyRef: { name: moodline-passwords, key: MOODLINE_OIDC_CLIENT_SECRET, optional: true } } }
            - { name: MOODLINE_ANNOTATION_KEY_FILE, value: /secrets/annotation/key }
          volumeMounts:
            - { name: annotation, mountPath: /secrets/annotation, readOnly: true }
            - { name: audit, mountPath: /secrets/audit, readOnly: true }
            - { name: records, mountPath: /secrets/records, readOnly: true }
            - { name: web, mountPath: /secrets/web, readOnly: true }
      volumes:
        - { name: annotation, secret: { secretName: moodline-annotation } }
        - { name: audit, secret: { secretName: moodline-audit } }
        - { name: records, secret: { secretName: moodline-records } }
        - { name: web, secret: { secretName: moodline-web } }
---
apiVersion: v1
kind: Service
metadata: { name: records }
spec:
  clusterIP: None # the proxy spreads requests itself
  selector: { app: records }
  ports: [{ name: https, port: 8000 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: records }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: records }
