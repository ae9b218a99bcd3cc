{{- if and (eq .Values.auth.mode "token") (not .Values.auth.existingSecret) -}}
{{- $name := include "firn.tokenSecret" . -}}
{{- $installed := lookup "v1" "Secret" .Release.Namespace $name -}}
apiVersion: v1
kind: Secret
{{ include "firn.metadata" (dict "root" . "name" $name) }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $installed | quote }}
{{- end }}
