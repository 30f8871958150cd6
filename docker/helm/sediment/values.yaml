# docs/kubernetes.md explains this chart. image.repository and settings.output are required.

image:
  # No image is published: build docker/Dockerfile, and push it to your registry.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of the Service and the other resources. The default is derived from the release name.
fullnameOverride: ""

replicaCount: 2

# The keys of docs/settings.md, as nested maps. Running pods reload routes, defaults and security.
# A change of any other key restarts them. {$secret: KEY} is the value of KEY in existingSecret,
# and is required for shared keys, passwords and tokens.
settings:
  # s3://bucket/prefix
  output: ""

# Files next to the settings file, such as schemas, by name. Running pods reload them.
files: {}

# The name of a Secret whose keys become environment variables, such as
# SEDIMENT_SECURITY_SHARED_KEY, SEDIMENT_SECURITY_BEARER_TOKENS and AWS_SECRET_ACCESS_KEY.
existingSecret: ""

# More variables for the daemon and maintain, as in a container's env.
env: []

tls:
  # The name of a Secret with tls.crt and tls.key. It enables TLS on the forward and HTTP ports.
  existingSecret: ""
  # Requires client certificates from the authorities in that Secret's ca.crt.
  verifyClients: false

http:
  # Opens port 4318 for OTLP/HTTP and POST /TAG.
  enabled: false

service:
  type: ClusterIP
  annotations: {}
  # A daemon recognises a resend, and joins lines, only if the sender returns to it.
  # With type LoadBalancer, AWS's legacy controller rejects ClientIP: see docs/kubernetes.md.
  sessionAffinity: ClientIP

# Kubernetes refuses a change of these values in an upgrade.
persistence:
  # With false, the buffer is an emptyDir: a deleted pod loses the events that it has not delivered.
  enabled: true
  # In Mi, Gi or Ti. It is also the default of settings.buffer.max-size.
  size: 10Gi
  # The default is the cluster's default class. A new EKS cluster has none.
  storageClass: ""

# A terminating pod delivers its buffer for up to this time less 10 s, and exits once it is empty.
terminationGracePeriodSeconds: 300

# The launcher derives the heap from the memory limit, which must be at least 256Mi.
resources:
  requests:
    cpu: 250m
  limits:
    memory: 512Mi

serviceAccount:
  create: true
  # The default is the name of the other resources.
  name: ""
  # For IRSA, set eks.amazonaws.com/role-arn. Pod Identity needs no annotation.
  annotations: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Requires the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}

# A CronJob that compacts the tables and applies their retention.
maintain:
  enabled: true
  schedule: "17 * * * *"
  # Arguments of sediment maintain, such as --dry-run or table names.
  args: []
  # An existing service account, so that the daemon's role needs no permission to delete.
  serviceAccountName: ""
  resources:
    requests:
      cpu: 250m
      ephemeral-storage: 2Gi
    limits:
      memory: 1Gi

# The remaining values apply to the pods of both the daemon and maintain.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  # The default policy makes the buffer's files group-writable at each start.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
