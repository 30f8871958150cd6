{{- if .Values.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sediment.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sediment.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  # An unready pod may have a full buffer, which survives an eviction only on a persistent volume.
  unhealthyPodEvictionPolicy: {{ ternary "AlwaysAllow" "IfHealthyBudget" .Values.persistence.enabled }}
  selector:
    matchLabels: {{- include "sediment.daemonSelector" . | nindent 6 }}
{{- end }}
