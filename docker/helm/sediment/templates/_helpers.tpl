{{- define "sediment.fullname" -}}
{{- $default := ternary .Release.Name (print .Release.Name "-sediment") (contains "sediment" .Release.Name) -}}
{{- $name := .Values.fullnameOverride | default $default -}}
{{- /* A CronJob's name has at most 52 characters, including the suffix "-maintain". */ -}}
{{- if not (regexMatch "^[a-z]([a-z0-9-]{0,41}[a-z0-9])?$" $name) -}}
{{- fail (printf "the resource name %q must be a DNS label of at most 43 characters that starts with a letter: set fullnameOverride" $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{- define "sediment.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "sediment.fullname" .) -}}
{{- else -}}
{{- required "serviceAccount.name is required if serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end -}}

{{- define "sediment.releaseLabels" -}}
app.kubernetes.io/name: sediment
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "sediment.labels" -}}
{{ include "sediment.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Excludes the pods of maintain. */}}
{{- define "sediment.daemonSelector" -}}
{{ include "sediment.releaseLabels" . }}
app.kubernetes.io/component: daemon
{{- end -}}

{{/* The fields that the pods of the daemon and of maintain share. */}}
{{- define "sediment.podFields" -}}
# IRSA and Pod Identity mount their own tokens.
automountServiceAccountToken: false
# The variables of a Service named sediment would have the same prefix as the settings.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The fields that their containers share. */}}
{{- define "sediment.containerFields" -}}
{{- $repository := required "image.repository is required: build docker/Dockerfile, and push it to your registry" .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- with .Values.existingSecret }}
envFrom:
  - secretRef:
      name: {{ quote . }}
{{- end }}
{{- end -}}

{{- define "sediment.env" -}}
- name: SEDIMENT_CONFIG
  value: /etc/sediment/sediment.conf
{{- range .Values.env }}
- {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "sediment.volumeMounts" -}}
# The kubelet does not update a subPath mount.
- name: settings
  mountPath: /etc/sediment
  readOnly: true
# The codecs unpack their native code here.
- name: tmp
  mountPath: /tmp
{{- end -}}

{{- define "sediment.volumes" -}}
- name: settings
  configMap:
    name: {{ include "sediment.fullname" . | quote }}
- name: tmp
  emptyDir: {}
{{- end -}}
