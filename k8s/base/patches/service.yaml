apiVersion: apps/v1
kind: Deployment
metadata: { name: each-of-the-six }
spec:
  template:
    metadata:
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: main
          ports: [{ name: monitor, containerPort: 9090 }]
          livenessProbe: { httpGet: { path: /healthz, port: monitor }, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: monitor }, periodSeconds: 10, timeoutSeconds: 9 }
