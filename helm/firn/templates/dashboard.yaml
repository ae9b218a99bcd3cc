{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "firn.metadata" (dict "root" . "suffix" "-grafana" "labels" .Values.dashboard.labels) }}
data:
  firn.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
