apiVersion: apps/v1
kind: StatefulSet
metadata: { name: redis }
spec:
  serviceName: redis
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      containers:
        - name: main
          image: redis:8
          # The password comes in a file, where no list of processes shows it.
          command: [sh, -c, 'echo "requirepass $REDISCLI_AUTH" > /tmp/conf && exec redis-server /tmp/conf "$@"', --]
          args: [--save, "", --port, "0", --tls-port, "6379", --tls-auth-clients, "no",
                 --tls-cert-file, /tls/public.crt, --tls-key-file, /tls/private.key]
          env:
            - { name: REDISCLI_AUTH, valueFrom: { secretKeyRef: { name: moodline-passwords, key: REDIS_PASSWORD } } }
          ports: [{ name: server, containerPort: 6379 }]
      volumes:
        - { name: tls, secret: { secretName: moodline-redis } }
---
apiVersion: v1
kind: Service
metadata: { name: redis }
spec:
  selector: { app: redis }
  ports: [{ port: 6379 }]
