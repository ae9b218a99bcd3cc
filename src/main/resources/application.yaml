server:
  address: 127.0.0.1

management:
  endpoints.web.exposure.include: health, info, prometheus
  endpoint.health:
    # Details may name any table, so they are for callers who may read every table.
    show-details: when-authorized
    roles: OPERATOR

logging.level:
  # At INFO it quotes a malformed header line, which may hold a token.
  org.apache.coyote.http11.Http11Processor: warn
