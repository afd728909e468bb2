{{- if eq .Values.taskNamespace .Release.Namespace }}
{{- fail "taskNamespace must differ from the release's namespace, or tasks could read Millrace's Secret." }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
data:
  millrace.yaml: |
    {{- include "millrace.settings" . | nindent 4 }}
