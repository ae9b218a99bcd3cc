{{- if .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "firn.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "docs/operate/runbook.md" .Values.prometheusRule.runbookUrl | trim | nindent 2 }}
{{- end }}
