apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-servers }
spec:
  podSelector: { matchExpressions: [{ key: role, operator: In, values: [web, worker, task] }] }
  policyTypes: [Egress]
  egress:
    - to: [{ podSelector: { matchLabels: { role: server } } }]
      ports: [{ port: 5432 }, { port: 6379 }, { port: 9000 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: servers }
spec:
  podSelector: { matchLabels: { role: server } }
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: { matchExpressions: [{ key: role, operator: In, values: [web, worker, task] }] } }]
      ports: [{ port: 5432 }, { port: 6379 }, { port: 9000 }]
