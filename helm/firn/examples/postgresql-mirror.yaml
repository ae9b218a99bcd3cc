# Mirrors the schema public of the database shop into the namespace shop.
config:
  firn:
    postgres:
      routes:
        - url: jdbc:postgresql://shop-db:5432/shop
          username: firn
          password: ${shop-password}
          tables: public.*
          table: shop.{table}

secretConfig:
  shop-password: {secret: shop-db, key: password}

# FirnSourceLogHeld warns before a stalled route fills the database's disk.
serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
