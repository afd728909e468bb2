# Tasks and stream apps have no rights, and no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-task
  namespace: {{ .Values.taskNamespace }}
automountServiceAccountToken: false
{{- range $service := list "launcher" "stream-runner" }}
{{- $name := printf "%s-%s" $.Release.Name $service }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $.Values.taskNamespace }}
rules:
  - { apiGroups: [''], resources: [pods], verbs: [list, watch] }
  - { apiGroups: [''], resources: [pods/log], verbs: [get] }
  - { apiGroups: [''], resources: [secrets], verbs: [create] }
  # To say why a Job or a Deployment has made no Pod.
  - { apiGroups: [''], resources: [events], verbs: [list] }
  {{- if eq $service "launcher" }}
  - { apiGroups: [''], resources: [pods], verbs: [create, patch, delete] }
  - { apiGroups: [batch], resources: [jobs], verbs: [create, delete] }
  {{- else }}
  - { apiGroups: [apps], resources: [deployments, statefulsets], verbs: [create, patch, deletecollection] }
  - { apiGroups: [''], resources: [services], verbs: [get, create, patch, deletecollection] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $.Values.taskNamespace }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace }} }
{{- end }}
