package dev.firn.ingest;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * What records may bring about.
 *
 * @param autoCreate whether records for a table that does not exist create it
 */
@ConfigurationProperties("firn")
public record IngestSettings(@DefaultValue("true") boolean autoCreate) {}
