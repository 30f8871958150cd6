image: { repository: registry.example/sediment, tag: "1.10", pullPolicy: Always }
imagePullSecrets: [{ name: registry }]
fullnameOverride: logs
replicaCount: 3
settings:
  output: s3://logs/lake
  routes: [{ match: orders, schema: orders.avsc }]
files:
  orders.avsc: |
    {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}]}
existingSecret: credentials
env: [{ name: SEDIMENT_SECURITY_HOSTNAME, value: aggregator }]
tls: { existingSecret: certificates, verifyClients: true }
http: { enabled: true }
service: { type: LoadBalancer, annotations: { example.com/internal: "true" } }
persistence: { size: 100Gi, storageClass: gp3 }
serviceAccount: { name: writer, annotations: { example.com/role: writer } }
podDisruptionBudget: { maxUnavailable: 34% }
podMonitor: { enabled: true, labels: { release: prometheus } }
maintain: { schedule: "*/30 * * * *", args: [--dry-run], serviceAccountName: maintainer }
podAnnotations: { example.com/owner: "a: b" }
podLabels: { team: "007" }
priorityClassName: high
nodeSelector: { kubernetes.io/arch: arm64 }
tolerations: [{ key: dedicated, operator: Exists }]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: [{ key: spot, operator: DoesNotExist }] }]
