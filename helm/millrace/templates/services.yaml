{{- range $service, $port := dict "gateway" 9393 "stream-runner" 9394 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ $service }}
  labels: {{- include "millrace.labels" (list $ $service) | nindent 4 }}
spec:
  selector: {{- include "millrace.labels" (list $ $service) | nindent 4 }}
  ports:
    - { name: millrace, port: {{ $port }} }
    {{- if eq $service "stream-runner" }}
    {{- range $.Values.streamPorts }}
    - { name: port-{{ . }}, port: {{ . }} }
    {{- end }}
    {{- end }}
{{- end }}
