{{/* Short enough for the suffixes that other names add. */}}
{{- define "firn.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-firn" .Release.Name) (contains "firn" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "firn.selector" -}}
app.kubernetes.io/name: firn
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes root, the root context, and optionally a name or a suffix for the usual one, further labels, and annotations. */}}
{{- define "firn.metadata" -}}
metadata:
  name: {{ .name | default (printf "%s%s" (include "firn.fullname" .root) (.suffix | default "")) | quote }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- include "firn.selector" .root | nindent 4 }}
    app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ .root.Release.Service }}
    helm.sh/chart: {{ printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{- define "firn.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "firn.fullname" .) "default" .Values.serviceAccount.create) -}}
{{- end -}}

{{- define "firn.tokenSecret" -}}
{{- .Values.auth.existingSecret | default (printf "%s-token" (include "firn.fullname" .)) -}}
{{- end -}}

{{/* The Secret with the token that the ServiceMonitor scrapes with. Empty if it needs none. */}}
{{- define "firn.metricsSecret" -}}
{{- if and .Values.serviceMonitor.enabled (ne .Values.auth.mode "none") -}}
{{- .Values.serviceMonitor.existingSecret | default (printf "%s-metrics" (include "firn.fullname" .)) -}}
{{- end -}}
{{- end -}}

{{/* Every fixed token, as JSON. Token number N is mounted as the file tokens/N. */}}
{{- define "firn.tokens" -}}
{{- $tokens := .Values.auth.tokens -}}
{{- if eq .Values.auth.mode "token" -}}
{{- $full := dict "secret" (include "firn.tokenSecret" .) "key" "token" "tables" (list "*") "scopes" (list "write" "read" "admin") -}}
{{- $tokens = prepend $tokens $full -}}
{{- end -}}
{{- with include "firn.metricsSecret" . -}}
{{- $tokens = append $tokens (dict "secret" . "key" "token" "tables" (list "*") "scopes" (list "metrics")) -}}
{{- end -}}
{{- toJson $tokens -}}
{{- end -}}

{{/* All settings whose values are in Secrets, as JSON. */}}
{{- define "firn.secretConfig" -}}
{{- $all := deepCopy (.Values.secretConfig | default dict) -}}
{{- with (.Values.journal).existingSecret -}}
{{- $_ := set $all "firn.journal.password" (dict "secret" . "key" "password") -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* Not empty if the catalog is a file that only one pod can open. */}}
{{- define "firn.embedded" -}}
{{- $catalog := .Values.catalog.properties -}}
{{- $elsewhere := or $catalog.uri (get $catalog "catalog-impl") (ne ($catalog.type | default "jdbc") "jdbc") (hasKey .Values.secretConfig "firn.catalog.properties.uri") -}}
{{- if or (not $elsewhere) (hasPrefix "jdbc:sqlite:" ($catalog.uri | default "")) -}}true{{- end -}}
{{- end -}}

{{/* Not empty if data files go to the pod's volume. A REST catalog's warehouse is a name, or unset. */}}
{{- define "firn.localWarehouse" -}}
{{- $catalog := .Values.catalog.properties -}}
{{- $unset := and (not $catalog.warehouse) (eq ($catalog.type | default "jdbc") "jdbc") (not (get $catalog "catalog-impl")) -}}
{{- if or $unset (regexMatch "^(/|file:)" ($catalog.warehouse | default "" | toString)) -}}true{{- end -}}
{{- end -}}

{{/* Not empty if two pods must never run at once, not even during an upgrade. */}}
{{- define "firn.single" -}}
{{- $shared := and .Values.persistence.enabled (eq .Values.persistence.accessMode "ReadWriteMany") -}}
{{- if or (include "firn.embedded" .) (and (not $shared) (or .Values.persistence.enabled (include "firn.localWarehouse" .))) -}}true{{- end -}}
{{- end -}}

{{- define "firn.validate" -}}
{{- $most := int (ternary .Values.autoscaling.maxReplicas .Values.replicaCount .Values.autoscaling.enabled) -}}
{{- if and (gt $most 1) (include "firn.embedded" .) -}}
{{- fail (printf "Cannot run %d replicas on the embedded catalog: set catalog.properties to a PostgreSQL or REST catalog, as the chart's examples do" $most) -}}
{{- end -}}
{{- if and (gt $most 1) (include "firn.single" .) -}}
{{- fail (printf "Cannot run %d replicas on a volume that they do not share: put the warehouse on S3 and set persistence.enabled=false, or set persistence.accessMode=ReadWriteMany" $most) -}}
{{- end -}}
{{- if and (eq .Values.auth.mode "jwt") (not .Values.auth.jwt.issuer) -}}
{{- fail "Invalid auth.mode jwt: set auth.jwt.issuer as well" -}}
{{- end -}}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) -}}
{{- fail "Invalid ingress.enabled: set ingress.host as well" -}}
{{- end -}}
{{- if and (or (.Values.journal).username (.Values.journal).existingSecret) (not (.Values.journal).url) (not (hasKey .Values.secretConfig "firn.journal.url")) -}}
{{- fail "Invalid journal.username or .existingSecret: set journal.url as well" -}}
{{- end -}}
{{- include "firn.refuseOwnSettings" (dict "prefix" "" "settings" .Values.config) -}}
{{- end -}}

{{/* The rest of the chart is derived from these settings, so config may not set them, whether nested or dotted. */}}
{{- define "firn.refuseOwnSettings" -}}
{{- $own := dict "firn.catalog" "catalog" "firn.auth.mode" "auth.mode" "firn.auth.tokens" "auth.tokens" "firn.commit.timeout" "commit.timeoutSeconds" "firn.data-dir" "persistence" "server.port" "service.port" -}}
{{- range $key, $value := .settings -}}
{{- $name := printf "%s%s" $.prefix $key -}}
{{- range $setting, $instead := $own -}}
{{- if hasPrefix $setting $name -}}
{{- fail (printf "Invalid config.%s: use the chart's value %s" $name $instead) -}}
{{- end -}}
{{- end -}}
{{- if kindIs "map" $value -}}
{{- include "firn.refuseOwnSettings" (dict "prefix" (printf "%s." $name) "settings" $value) -}}
{{- end -}}
{{- end -}}
{{- end -}}
