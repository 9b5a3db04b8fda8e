apiVersion: v1
kind: Namespace
metadata:
  name: moodline
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # Enforcing alone would accept a Deployment and then refuse its pods.
    pod-security.kubernetes.io/warn: restricted
