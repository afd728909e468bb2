{{- range $service, $replicas := .Values.replicas }}
{{- $usesCluster := has $service (list "launcher" "stream-runner") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $service }}
  labels: {{- include "millrace.labels" (list $ $service) | nindent 4 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels: {{- include "millrace.labels" (list $ $service) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "millrace.labels" (list $ $service) | nindent 8 }}
      annotations:
        millrace/settings: {{ include "millrace.settings" $ | sha256sum }}
    spec:
      {{- if $usesCluster }}
      serviceAccountName: {{ $.Release.Name }}-{{ $service }}
      {{- end }}
      automountServiceAccountToken: {{ $usesCluster }}
      # A Service called millrace would set MILLRACE_PORT.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: millrace
          image: {{ required "Set image to one built from Millrace's Dockerfile." $.Values.image | quote }}
          args: [serve, {{ $service }}]
          envFrom:
            - secretRef: { name: {{ $.Values.existingSecret | quote }} }
          env:
            - { name: MILLRACE_CONFIG, value: /etc/millrace/millrace.yaml }
            - { name: MILLRACE_DATA_DIR, value: /var/lib/millrace/data }
            - { name: MILLRACE_HEALTH_PORT, value: '9393' }
          ports:
            - { name: http, containerPort: 9393 }
          readinessProbe:
            httpGet: { path: /management/health/readiness, port: http }
          livenessProbe:
            httpGet: { path: /management/health/liveness, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $.Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/millrace, readOnly: true }
            - { name: data, mountPath: /var/lib/millrace }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: {{ $.Release.Name }}-settings }
        # Nothing here has to last: any launcher can adopt a cluster's tasks.
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
{{- end }}
