# An application that sends its events, with acks, to a native sidecar on 127.0.0.1:24224.
# Replace the uppercase placeholders.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      # Its role needs the permissions in docs/permissions.md.
      serviceAccountName: shop
      # The sidecar gets SIGTERM after the application has exited: 30 s for that, and 60 s to deliver.
      terminationGracePeriodSeconds: 90
      initContainers:
        - name: sediment
          image: REGISTRY/sediment:0.1.0
          restartPolicy: Always
          env:
            - { name: SEDIMENT_OUTPUT, value: "s3://BUCKET/logs" }
            - { name: SEDIMENT_LISTEN, value: "127.0.0.1:24224" }
            - { name: SEDIMENT_SHUTDOWN_TIMEOUT, value: 55s }
            # The buffer is deleted with the pod, so this bounds what a node failure loses.
            - { name: SEDIMENT_BUFFER_FLUSH_INTERVAL, value: 1m }
            - { name: SEDIMENT_BUFFER_MAX_SIZE, value: 1GiB }
          # The application starts once this succeeds. There is no readiness probe, because a full
          # buffer would remove the application from its Service.
          startupProbe:
            exec: { command: [healthcheck] }
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 120
          livenessProbe:
            exec: { command: [healthcheck] }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, ephemeral-storage: 2Gi }
            limits: { memory: 256Mi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: sediment-buffer, mountPath: /var/lib/sediment }
            - { name: sediment-tmp, mountPath: /tmp }
      containers:
        - name: api
          image: REGISTRY/api:1.0
      volumes:
        - { name: sediment-buffer, emptyDir: {} }
        - { name: sediment-tmp, emptyDir: {} }
