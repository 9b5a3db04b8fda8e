apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-servers }
spec:
  podSelector: { matchExpressions: [{ key: role, operator: In, values: [web, worker, task] }] }
  policyTypes: [Egress]
  egress:
    # Private addresses only, so that what holds the audio key cannot reach the internet.
    - to: [{ ipBlock: { cidr: 10.0.0.0/8 } }, { ipBlock: { cidr: 172.16.0.0/12 } }, { ipBlock: { cidr: 192.168.0.0/16 } }]
      ports: [{ port: 5432 }, { port: 6379 }, { port: 443 }]
