apiVersion: v1
kind: Service
{{ include "firn.metadata" (dict "root" . "annotations" .Values.service.annotations) }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "firn.selector" . | nindent 4 }}
  ports:
    - name: {{ empty .Values.tls.existingSecret | ternary "http" "https" }}
      port: {{ .Values.service.port }}
      targetPort: api
---
{{- /* A Service of its own, so that a load balancer for the API does not publish the metrics. */}}
apiVersion: v1
kind: Service
{{ include "firn.metadata" (dict "root" . "suffix" "-metrics" "labels" (dict "app.kubernetes.io/component" "metrics")) }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "firn.selector" . | nindent 4 }}
  ports:
    - name: management
      port: 8081
      targetPort: management
