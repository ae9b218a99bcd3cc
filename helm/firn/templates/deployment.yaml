{{- include "firn.validate" . -}}
{{- $tokens := include "firn.tokens" . | fromJsonArray -}}
{{- $secretConfig := include "firn.secretConfig" . | fromJson -}}
{{- $leaveServiceSeconds := 5 -}}
apiVersion: apps/v1
kind: Deployment
{{ include "firn.metadata" (dict "root" .) }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    {{- if include "firn.single" . }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- end }}
  selector:
    matchLabels:
      {{- include "firn.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "firn.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "firn.application" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "firn.serviceAccount" . | quote }}
      automountServiceAccountToken: false
      {{- /* Spring would read a variable such as SERVER_PORT, made for a Service named server, as a setting. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $leaveServiceSeconds .Values.commit.timeoutSeconds 20 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- if get $.Values $field }}
      {{- pick $.Values $field | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: firn
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - name: SPRING_CONFIG_ADDITIONALLOCATION
              value: file:/etc/firn/config/
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: api
              containerPort: 8080
            - name: management
              containerPort: 8081
          startupProbe:
            httpGet: {path: /actuator/health/liveness, port: management}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: management}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: management}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- /* Requests still arrive until every node has learnt that the pod is going. */}}
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ quote $leaveServiceSeconds }}]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: firn-key-index, mountPath: /var/cache/firn}
            - {name: config, mountPath: /etc/firn/config, readOnly: true}
            {{- if or $tokens $secretConfig }}
            - {name: secrets, mountPath: /etc/firn/secrets, readOnly: true}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/firn/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          {{- if .Values.persistence.enabled }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "firn.fullname" .) | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
        - name: firn-key-index
          emptyDir: {}
        - name: config
          configMap:
            name: {{ include "firn.fullname" . | quote }}
        {{- if or $tokens $secretConfig }}
        - name: secrets
          projected:
            sources:
              {{- range $number, $token := $tokens }}
              - secret:
                  name: {{ $token.secret | quote }}
                  items: [{key: {{ $token.key | quote }}, path: tokens/{{ $number }}}]
              {{- end }}
              {{- range $setting, $source := $secretConfig }}
              - secret:
                  name: {{ $source.secret | quote }}
                  items: [{key: {{ $source.key | quote }}, path: {{ printf "config/%s" $setting | quote }}}]
              {{- end }}
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ . | quote }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
