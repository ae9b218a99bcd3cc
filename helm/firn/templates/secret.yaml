{{- $names := list -}}
{{- if and (eq .Values.auth.mode "token") (not .Values.auth.existingSecret) -}}
{{- $names = append $names (include "firn.tokenSecret" .) -}}
{{- end -}}
{{- if not .Values.serviceMonitor.existingSecret -}}
{{- $names = append $names (include "firn.metricsSecret" .) -}}
{{- end -}}
{{- range $name := compact $names }}
{{- $installed := lookup "v1" "Secret" $.Release.Namespace $name }}
---
apiVersion: v1
kind: Secret
{{ include "firn.metadata" (dict "root" $ "name" $name) }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $installed | quote }}
{{- end }}
