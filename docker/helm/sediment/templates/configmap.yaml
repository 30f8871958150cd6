apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sediment.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sediment.labels" . | nindent 4 }}
data:
  sediment.conf: | {{- include "sediment.settingsFile" . | nindent 4 }}
  {{- range $name, $content := .Values.files }}
  {{ toJson $name }}: {{ toJson $content }}
  {{- end }}
