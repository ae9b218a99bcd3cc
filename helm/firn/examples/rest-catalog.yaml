# Replicas that keep no state and follow the load, on a REST catalog that vends the credentials for its store.
# It expects the Secret firn-catalog, whose key credential holds client-id:client-secret, and the Secret firn-journal,
# whose key password holds that of the journal's database.
autoscaling:
  enabled: true
  # Beside CPU, add replicas when rounds are a whole interval late. Prometheus Adapter must serve this metric, with the rule in
  # docs/operate/kubernetes.md.
  metrics:
    - type: Pods
      pods:
        metric: {name: firn_journal_age_seconds}
        target: {type: AverageValue, averageValue: "120"}

persistence:
  enabled: false

commit:
  minInterval: 1s

# Without this, every reply waits for a commit.
journal:
  url: jdbc:postgresql://db.example.com:5432/firn_journal
  username: firn
  existingSecret: firn-journal

catalog:
  properties:
    type: rest
    uri: https://catalog.example.com/api/catalog
    warehouse: lake
    oauth2-server-uri: https://login.example.com/oauth2/token
    header.X-Iceberg-Access-Delegation: vended-credentials

secretConfig:
  firn.catalog.properties.credential: {secret: firn-catalog, key: credential}

config:
  firn:
    schema:
      # A value that does not fit its column widens it or is kept in _rescued, so its record still lands.
      on-mismatch: adapt
