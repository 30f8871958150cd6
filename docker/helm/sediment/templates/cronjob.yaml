{{- if .Values.maintain.enabled -}}
{{- $podLabels := set (include "sediment.releaseLabels" . | fromYaml) "app.kubernetes.io/component" "maintain" -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "sediment.fullname" . }}-maintain
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sediment.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.maintain.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run continues the work of one that fails or times out.
      backoffLimit: 0
      activeDeadlineSeconds: 21600
      template:
        metadata:
          labels: {{- merge $podLabels .Values.podLabels | toYaml | nindent 12 }}
          {{- with .Values.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ .Values.maintain.serviceAccountName | default (include "sediment.serviceAccountName" .) | quote }}
          {{- include "sediment.podFields" . | nindent 10 }}
          containers:
            - name: maintain
              {{- include "sediment.containerFields" . | nindent 14 }}
              {{- /* The kubelet expands $(NAME) in an argument, and $$ to $. */}}
              args: {{ prepend .Values.maintain.args "maintain" | toJson | replace "$" "$$" }}
              env: {{- include "sediment.env" . | nindent 16 }}
              resources: {{- toYaml .Values.maintain.resources | nindent 16 }}
              volumeMounts: {{- include "sediment.volumeMounts" . | nindent 16 }}
          volumes: {{- include "sediment.volumes" . | nindent 12 }}
{{- end }}
