spring:
  application.name: firn
  main.banner-mode: off
  # Firn reads every body itself, also one that claims to be a form.
  mvc.formcontent.filter.enabled: false
  servlet.multipart.enabled: false
  # firn.commit.timeout bounds a request's wait, and Spring's own limit must not cut it short.
  mvc.async.request-timeout: -1
  # A queue that does not answer would otherwise hold its route for 10 minutes, with no word in health.
  rabbitmq.channel-rpc-timeout: 30s
  lifecycle.timeout-per-shutdown-phase: ${firn.commit.timeout:30s}

server:
  address: 127.0.0.1
  tomcat:
    max-keep-alive-requests: -1
    accept-count: 2048

management:
  endpoints.web.exposure.include: health, info, prometheus
  # Spring would dial a broker on localhost, and report DOWN without one, though no route asks for it.
  health.rabbit.enabled: false
  endpoint.health:
    probes.enabled: true
    # Details may name any table, so they are for callers who may read every table.
    show-details: when-authorized
    roles: OPERATOR

springdoc:
  api-docs.enabled: true
  paths-to-match: /v1/**
  default-produces-media-type: application/json
  auto-tag-classes: false
  override-with-generic-response: false

logging.level:
  # Firn says where it listens; these would add dozens of lines at start, and several to each commit.
  com.zaxxer.hikari: warn
  org.apache: warn
  org.springdoc: warn
  org.springframework: warn
  # At INFO it quotes a malformed header line, which may hold a token.
  org.apache.coyote.http11.Http11Processor: warn
  # It warns every second while a broker or a topic is missing. The route says so once.
  org.apache.kafka.clients.NetworkClient: error
  # It logs an error whenever BoundedDeserializers ends a poll. Whatever else it logs as one, it also throws.
  org.apache.kafka.clients.consumer.internals.CompletedFetch: "off"
