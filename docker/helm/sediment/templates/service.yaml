apiVersion: v1
kind: Service
metadata:
  name: {{ include "sediment.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sediment.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  sessionAffinity: {{ .Values.service.sessionAffinity }}
  selector: {{- include "sediment.daemonSelector" . | nindent 4 }}
  # The admin port has no authentication, so no Service lists it.
  ports:
    - name: forward
      port: 24224
      targetPort: forward
    {{- if .Values.http.enabled }}
    - name: http
      port: 4318
      targetPort: http
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sediment.fullname" . }}-headless
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sediment.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "sediment.daemonSelector" . | nindent 4 }}
  ports:
    - name: forward
      port: 24224
