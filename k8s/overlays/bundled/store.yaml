apiVersion: apps/v1
kind: StatefulSet
metadata: { name: store }
spec:
  serviceName: store
  selector:
    matchLabels: { app: store }
  template:
    metadata:
      labels: { app: store }
    spec:
      containers:
        - name: main
          image: store
          args: [server, --certs-dir, /tls, /data]
          env:
            - { name: HOME, value: /tmp }
            - { name: MINIO_BROWSER, value: "off" }
            - { name: MINIO_UPDATE, value: "off" }
            - { name: MINIO_ROOT_USER, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_KEY } } }
            - { name: MINIO_ROOT_PASSWORD, valueFrom: { secretKeyRef: { name: moodline-passwords, key: OWNER_STORE_SECRET } } }
          volumeMounts:
            - { name: data, mountPath: /data }
          ports: [{ name: server, containerPort: 9000 }]
      volumes:
        - { name: tls, secret: { secretName: moodline-store } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 200Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: store }
spec:
  selector: { app: store }
  ports: [{ port: 9000 }]
