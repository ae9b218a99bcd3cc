apiVersion: v1
kind: ConfigMap
{{ include "firn.metadata" (dict "root" .) }}
data:
  application.yaml: |
    {{- include "firn.application" . | nindent 4 }}
