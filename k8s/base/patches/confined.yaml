apiVersion: apps/v1
kind: Deployment
metadata: { name: every-pod }
spec:
  template:
    spec:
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
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: ca, mountPath: /secrets/ca, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: ca, secret: { secretName: moodline-ca } }
        - { name: tmp, emptyDir: {} }
