apiVersion: apps/v1
kind: Deployment
metadata: { name: every-pod-of-the-image }
spec:
  template:
    spec:
      containers:
        - name: main
          image: moodline
          envFrom: [{ configMapRef: { name: settings } }]
          resources: { requests: { cpu: 500m, memory: 1Gi }, limits: { memory: 4Gi } }
