# Sends the logs of all containers to the release "sediment" in the namespace "logging".
# The names differ from those of Fluent Bit's own chart, so that both can run during a migration.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sediment-fluent-bit
  namespace: logging
data:
  fluent-bit.conf: |
    [SERVICE]
        Flush                     1
        Grace                     20
        Parsers_File              parsers.conf
        # The default truncates a line at 2MB.
        multiline_buffer_limit    16MB
        # Chunks that are not acked survive a restart.
        storage.path              /var/lib/fluent-bit/chunks
        scheduler.cap             30

    [INPUT]
        Name                      tail
        Path                      /var/log/containers/*.log
        # The namespace is in the tag, so routes work while the API server is unavailable.
        Tag                       kube.<namespace>.<pod>.<container>.<id>
        Tag_Regex                 (?<pod>[^/_]+)_(?<namespace>[^/_]+)_(?<container>[^/_]+)-(?<id>[0-9a-f]{64})\.log$
        # Sediment joins stack traces and parses JSON, so no other parser is needed.
        multiline.parser          cri
        DB                        /var/lib/fluent-bit/tail.db
        Read_from_Head            On
        Refresh_Interval          5
        Buffer_Max_Size           1M
        storage.type              filesystem

    [FILTER]
        Name                      kubernetes
        Match                     kube.*
        Kube_Tag_Prefix           kube.
        Regex_Parser              container-tag
        Kube_URL                  https://kubernetes.default.svc
        # With the default of 32K, a pod with a larger spec gets no labels.
        Buffer_Size               2M
        Annotations               Off

    [OUTPUT]
        Name                      forward
        Match                     kube.*
        Host                      sediment.logging.svc
        Port                      24224
        Require_ack_response      true
        Retry_Limit               no_limits
        # Ends the wait for an ack from a node that has failed.
        net.io_timeout            60s
        # Past this backlog on the node, Fluent Bit drops its oldest chunks.
        storage.total_limit_size  2G
  parsers.conf: |
    [PARSER]
        Name                      container-tag
        Format                    regex
        Regex                     ^(?<namespace_name>[^.]+)\.(?<pod_name>.+)\.(?<container_name>[^.]+)\.(?<docker_id>[0-9a-f]{64})$
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: sediment-fluent-bit
  namespace: logging
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: sediment-fluent-bit }
  template:
    metadata:
      labels: { app.kubernetes.io/name: sediment-fluent-bit }
    spec:
      serviceAccountName: sediment-fluent-bit
      # Without a priority, a node that is full gets no pod, and its logs are not collected.
      priorityClassName: system-node-critical
      nodeSelector: { kubernetes.io/os: linux }
      tolerations:
        - operator: Exists
      containers:
        - name: fluent-bit
          image: fluent/fluent-bit:5.1
          args: [--config, /etc/fluent-bit/fluent-bit.conf]
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 512Mi }
          # It runs as root, which owns the log files.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/fluent-bit, readOnly: true }
            - { name: logs, mountPath: /var/log, readOnly: true }
            - { name: state, mountPath: /var/lib/fluent-bit }
      volumes:
        - { name: config, configMap: { name: sediment-fluent-bit } }
        - { name: logs, hostPath: { path: /var/log } }
        - { name: state, hostPath: { path: /var/lib/sediment-fluent-bit, type: DirectoryOrCreate } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sediment-fluent-bit
  namespace: logging
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sediment-fluent-bit
rules:
  - { apiGroups: [""], resources: [pods, namespaces], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sediment-fluent-bit
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sediment-fluent-bit }
subjects:
  - { kind: ServiceAccount, name: sediment-fluent-bit, namespace: logging }
