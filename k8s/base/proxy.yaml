apiVersion: apps/v1
kind: Deployment
metadata: { name: proxy }
spec:
  replicas: 2
  selector:
    matchLabels: { app: proxy }
  template:
    metadata:
      labels: { app: proxy }
    spec:
      containers:
        - name: main
          image: caddy:2.11
          # Its program is marked with this, and does not start without.
          securityContext: { capabilities: { add: [NET_BIND_SERVICE] } }
          env:
            - { name: XDG_CONFIG_HOME, value: /tmp }
            - { name: XDG_DATA_HOME, value: /tmp }
          resources: { requests: { cpu: 100m, memory: 128Mi }, limits: { memory: 1Gi } }
          livenessProbe: { tcpSocket: { port: 8401 } }
          readinessProbe: { tcpSocket: { port: 8401 } }
          volumeMounts:
            - { name: config, mountPath: /etc/caddy, readOnly: true }
            - { name: proxy, mountPath: /secrets/proxy, readOnly: true }
      volumes:
        - { name: config, configMap: { name: proxy } }
        - { name: proxy, secret: { secretName: moodline-proxy } }
---
apiVersion: v1
kind: Service
metadata: { name: proxy }
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # keeps clients' addresses, for the audit trail and the limits on attempts
  selector: { app: proxy }
  ports:
    - { name: records, port: 8400 }
    - { name: ingest, port: 8401 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: proxy }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: proxy }
