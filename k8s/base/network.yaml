apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: deny-all }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: dns }
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } } }]
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: proxy }
spec:
  podSelector: { matchLabels: { app: proxy } }
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 8400 }, { port: 8401 }]
  egress:
    - to: [{ podSelector: { matchLabels: { role: web } } }]
      ports: [{ port: 8000 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: web }
spec:
  podSelector: { matchLabels: { role: web } }
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: { matchLabels: { app: proxy } } }]
      ports: [{ port: 8000 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: metrics }
spec:
  podSelector: { matchExpressions: [{ key: role, operator: In, values: [web, worker] }] }
  policyTypes: [Ingress]
  ingress:
    - from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]
      ports: [{ port: 9090 }]
---
# For the alerts' webhook and the OpenID provider. Neither service holds the audio key.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: outside }
spec:
  podSelector: { matchExpressions: [{ key: app, operator: In, values: [mood, records] }] }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 443 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: smtp }
spec:
  podSelector: { matchLabels: { app: mood } }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 25 }, { port: 465 }, { port: 587 }]
