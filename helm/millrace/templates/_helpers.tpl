{{- define "millrace.settings" -}}
{{- $gateway := printf "%s-gateway.%s.svc" .Release.Name .Release.Namespace -}}
{{- $account := dict
  "type" "kubernetes"
  "connection" (dict "namespace" .Values.taskNamespace)
  "stream-runner-address" (printf "%s-stream-runner.%s.svc:9394" .Release.Name .Release.Namespace)
  "deployer-properties" (dict
    "kubernetes.taskServiceAccountName" (printf "%s-task" .Release.Name)
    "kubernetes.deploymentServiceAccountName" (printf "%s-task" .Release.Name)) -}}
{{- $own := dict "url" (printf "http://%s:9393" $gateway) "platforms" (dict "default" $account) -}}
{{- mergeOverwrite $own (deepCopy .Values.settings) | toYaml -}}
{{- end -}}

{{/* Takes the root and a service's name. */}}
{{- define "millrace.labels" -}}
app.kubernetes.io/name: millrace
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}
