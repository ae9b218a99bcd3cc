# Three replicas that keep no state: a PostgreSQL catalog, a warehouse on S3, and a Kafka route.
# It expects the Secrets firn-db (key: password) and firn-s3 (keys: access-key-id, secret-access-key).
replicaCount: 3

persistence:
  enabled: false

# The journal is in the catalog's database. This paces only the commits that replies wait for, which cost S3 requests.
commit:
  minInterval: 1s

catalog:
  properties:
    type: jdbc
    uri: jdbc:postgresql://postgresql:5432/iceberg
    jdbc.user: firn
    warehouse: s3://lake/warehouse
    client.region: eu-west-1

secretConfig:
  firn.catalog.properties.jdbc.password: {secret: firn-db, key: password}
  firn.catalog.properties.s3.access-key-id: {secret: firn-s3, key: access-key-id}
  firn.catalog.properties.s3.secret-access-key: {secret: firn-s3, key: secret-access-key}

config:
  spring:
    kafka:
      bootstrap-servers: kafka:9092
  firn:
    schema:
      # A value that does not fit its column widens it or is kept in _rescued, so its record still lands.
      on-mismatch: adapt
    kafka:
      routes:
        - topics: clicks
          table: web.clicks
