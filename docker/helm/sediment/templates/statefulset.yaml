{{- $name := include "sediment.fullname" . }}
{{- $gracePeriodSeconds := int .Values.terminationGracePeriodSeconds }}
{{- $preStopSeconds := 5 }}
{{- $exitSeconds := 5 }}
{{- $memoryLimit := dig "limits" "memory" "" .Values.resources | toString }}
{{- if or (not $memoryLimit) (and (regexMatch "^[0-9]+Mi?$" $memoryLimit) (lt (regexFind "[0-9]+" $memoryLimit | atoi) 256)) }}
{{- fail (printf "resources.limits.memory must be at least 256Mi, but is %q" $memoryLimit) }}
{{- end }}
{{- if and .Values.tls.verifyClients (not .Values.tls.existingSecret) }}
{{- fail "tls.verifyClients requires tls.existingSecret" }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sediment.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  serviceName: {{ $name }}-headless
  # With OrderedReady, a pod whose buffer is full would block the start of the others.
  podManagementPolicy: Parallel
  # A volume has undelivered events if the store was unavailable for the whole grace period.
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  selector:
    matchLabels: {{- include "sediment.daemonSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "sediment.daemonSelector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/restart" (include "sediment.restartChecksum" .)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "sediment.serviceAccountName" . | quote }}
      terminationGracePeriodSeconds: {{ $gracePeriodSeconds }}
      {{- include "sediment.podFields" . | nindent 6 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sediment.daemonSelector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: sediment
          {{- include "sediment.containerFields" . | nindent 10 }}
          args: [run]
          env:
            - name: SEDIMENT_LISTEN
              value: 0.0.0.0:24224
            - name: SEDIMENT_ADMIN
              value: 0.0.0.0:24231
            {{- if .Values.http.enabled }}
            - name: SEDIMENT_HTTP_LISTEN
              value: 0.0.0.0:4318
            {{- end }}
            - name: SEDIMENT_SHUTDOWN_TIMEOUT
              value: {{ sub $gracePeriodSeconds (add $preStopSeconds $exitSeconds) }}s
            {{- if .Values.tls.existingSecret }}
            - name: SEDIMENT_SECURITY_TLS_CERT
              value: /etc/sediment-tls/tls.crt
            - name: SEDIMENT_SECURITY_TLS_KEY
              value: /etc/sediment-tls/tls.key
            {{- end }}
            {{- if .Values.tls.verifyClients }}
            - name: SEDIMENT_SECURITY_TLS_CLIENT_CA
              value: /etc/sediment-tls/ca.crt
            {{- end }}
            {{- include "sediment.env" . | nindent 12 }}
          ports:
            - name: forward
              containerPort: 24224
            - name: admin
              containerPort: 24231
            {{- if .Values.http.enabled }}
            - name: http
              containerPort: 4318
            {{- end }}
          # A full buffer fails only /readyz. An unavailable store fails neither endpoint.
          startupProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The daemon listens until the Service has stopped routing connections to it.
            preStop:
              sleep: { seconds: {{ $preStopSeconds }} }
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            {{- include "sediment.volumeMounts" . | nindent 12 }}
            - name: buffer
              mountPath: /var/lib/sediment
            {{- if .Values.tls.existingSecret }}
            - name: tls
              mountPath: /etc/sediment-tls
              readOnly: true
            {{- end }}
      volumes:
        {{- include "sediment.volumes" . | nindent 8 }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- if not .Values.persistence.enabled }}
        # No sizeLimit: exceeding it would evict the pod and delete the buffer.
        - name: buffer
          emptyDir: {}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: buffer
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- end }}
