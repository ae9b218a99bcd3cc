# docs/operate/kubernetes.md explains each value.

image:
  repository: firn
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

# More than one needs a catalog and a warehouse that all share: see examples/.
replicaCount: 1

catalog:
  name: firn
  # Iceberg's own catalog properties. None means the embedded catalog, on the volume below.
  properties: {}

commit:
  # How long a busy table's records wait in the journal. With 0s, every reply waits for its commit.
  interval: 1m
  minInterval: 200ms
  # The pod's grace period follows from it.
  timeoutSeconds: 30

journal:
  # A PostgreSQL database, like jdbc:postgresql://db:5432/journal. Empty means that of a JDBC catalog; REST and Glue have none.
  url: ""
  username: ""
  # A Secret whose key "password" holds that user's password.
  existingSecret: ""
  maxSize: 10GB

# Declare the tables that records create, each like
# {tables: ["app.events_*"], columns: [{name: ts, type: timestamptz}], partitionBy: ["day(ts)"]}.
templates: []

auth:
  # token, jwt or none.
  mode: token
  # In token mode: a Secret whose key "token" may do everything. Empty means that the chart generates one.
  existingSecret: ""
  # Narrower tokens, each like {secret: shippers, key: web, tables: ["web.*"], scopes: [write]}.
  tokens: []
  jwt:
    issuer: ""
    audience: firn
  # In mode none: names that Firn answers to besides those of its Service and Ingress.
  allowedHosts: []

# Any other setting of Firn or Spring, as in application.yaml. It goes into a ConfigMap.
config: {}
# Settings whose values are in Secrets, each like firn.catalog.properties.jdbc.password: {secret: db, key: password}.
secretConfig: {}

# json or text.
logFormat: json

tls:
  # A kubernetes.io/tls Secret with which Firn itself serves HTTPS.
  existingSecret: ""

persistence:
  enabled: true
  existingClaim: ""
  storageClass: ""
  accessMode: ReadWriteOnce
  size: 20Gi

# An emptyDir for the key indexes of upsert tables. It stays empty until there is one.
keyIndex:
  sizeGiB: 8

# The heap is 70% of the memory limit.
resources:
  requests:
    cpu: "1"
    memory: 2Gi
  limits:
    memory: 2Gi

service:
  type: ClusterIP
  port: 8080
  annotations: {}

serviceAccount:
  create: true
  name: ""
  annotations: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 6
  targetCPUUtilizationPercentage: 70
  # Further metrics of the HorizontalPodAutoscaler. See examples/rest-catalog.yaml.
  metrics: []

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach the API, and those that may reach health and metrics.
  apiFrom:
    - podSelector: {}
  metricsFrom:
    - podSelector: {}

serviceMonitor:
  enabled: false
  # A Secret whose key "token" may scrape the metrics. Empty means that the chart generates one, unless auth.mode is none.
  existingSecret: ""
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  # Where docs/operate/runbook.md is published, for the links in alerts.
  runbookUrl: docs/operate/runbook.md
  labels: {}

dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  # A warehouse has too many files to walk at each start.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
