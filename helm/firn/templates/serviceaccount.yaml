{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "firn.metadata" (dict "root" . "name" (include "firn.serviceAccount" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
