{{/* Firn's configuration file. The second document, the user's, overrides the first. */}}
{{- define "firn.application" -}}
firn:
  catalog:
    name: {{ .Values.catalog.name | quote }}
    {{- with .Values.catalog.properties }}
    properties:
      {{- range $name, $value := . }}
      {{ printf "[%s]" $name | quote }}: {{ toJson $value }}
      {{- end }}
    {{- end }}
  commit:
    {{- if hasKey .Values.commit "interval" }}
    interval: {{ .Values.commit.interval | quote }}
    {{- end }}
    min-interval: {{ .Values.commit.minInterval }}
    timeout: {{ int .Values.commit.timeoutSeconds }}s
  {{- with .Values.journal }}
  journal:
    max-size: {{ .maxSize | default "10GB" }}
    {{- with .url }}
    url: {{ . | quote }}
    {{- end }}
    {{- with .username }}
    username: {{ . | quote }}
    {{- end }}
  {{- end }}
  kafka:
    {{- /* The pod's name, which a restarted container keeps. */}}
    instance-id: ${HOSTNAME:}
  upsert:
    index-directory: /var/cache/firn
    index-size: {{ (.Values.keyIndex).sizeGiB | default 8 | int }}GB
  {{- with .Values.templates }}
  templates:
    {{- range . }}
    - tables: {{ toJson .tables }}
      {{- range $part, $value := omit . "tables" "properties" }}
      {{ $part }}: {{ toJson $value }}
      {{- end }}
      {{- with .properties }}
      properties:
        {{- range $name, $value := . }}
        {{ printf "[%s]" $name | quote }}: {{ toJson $value }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
  auth:
    mode: {{ .Values.auth.mode }}
    {{- with include "firn.tokens" . | fromJsonArray }}
    tokens:
      {{- range $number, $token := . }}
      - token-file: /etc/firn/secrets/tokens/{{ $number }}
        tables: {{ toJson $token.tables }}
        scopes: {{ toJson $token.scopes }}
      {{- end }}
    {{- end }}
    {{- if eq .Values.auth.mode "none" }}
    {{- $service := printf "%s.%s" (include "firn.fullname" .) .Release.Namespace }}
    allowed-hosts: {{ concat (list $service .Values.ingress.host) .Values.auth.allowedHosts | compact | toJson }}
    {{- end }}
{{- if include "firn.secretConfig" . | fromJson }}
spring.config.import: configtree:/etc/firn/secrets/config/
{{- end }}
{{- if eq .Values.auth.mode "jwt" }}
spring.security.oauth2.resourceserver.jwt:
  issuer-uri: {{ .Values.auth.jwt.issuer | quote }}
  audiences: {{ .Values.auth.jwt.audience | quote }}
{{- end }}
{{- if .Values.tls.existingSecret }}
spring.ssl.bundle.pem.firn:
  reload-on-update: true
  keystore:
    certificate: file:/etc/firn/tls/tls.crt
    private-key: file:/etc/firn/tls/tls.key
server.ssl.bundle: firn
{{- end }}
management.server:
  {{- /* The kubelet and Prometheus come from outside the pod, wherever the API listens. */}}
  address: 0.0.0.0
  port: 8081
  ssl.enabled: false
{{- if eq .Values.logFormat "json" }}
logging.structured.format.console: ecs
{{- end }}
{{- with .Values.config }}
---
{{ toYaml . }}
{{- end }}
{{- end -}}
