{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "firn.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "firn.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := dict "api" .Values.networkPolicy.apiFrom "management" .Values.networkPolicy.metricsFrom }}
    {{- /* A rule without peers would let everyone in. */}}
    {{- if $peers }}
    - ports:
        - port: {{ $port }}
      from:
        {{- toYaml $peers | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}
