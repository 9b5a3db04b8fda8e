apiVersion: apps/v1
kind: StatefulSet
metadata: { name: postgres }
spec:
  serviceName: postgres
  selector:
    matchLabels: { app: postgres }
  template:
    metadata:
      labels: { app: postgres }
    spec:
      containers:
        - name: main
          image: postgres:18
          # Postgres takes only a key that it alone can read.
          command: [sh, -c, 'install -m 600 /tls/private.key /tmp/key && exec docker-entrypoint.sh "$@"', --]
          args:
            - postgres
            - --ssl=on
            - --ssl_cert_file=/tls/public.crt
            - --ssl_key_file=/tmp/key
            - --max_connections=200
            - --log_min_error_statement=panic
            - --log_error_verbosity=terse
          env:
            - { name: POSTGRES_USER, value: moodline }
            - { name: POSTGRES_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_DATABASE_PASSWORD } } }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql }
            - { name: memory, mountPath: /var/run/postgresql, subPath: sockets }
            - { name: memory, mountPath: /dev/shm, subPath: shared }
          ports: [{ name: server, containerPort: 5432 }]
      volumes:
        - { name: tls, secret: { secretName: moodline-postgres } }
        - { name: memory, emptyDir: { medium: Memory } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 50Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: postgres }
spec:
  selector: { app: postgres }
  ports: [{ port: 5432 }]
