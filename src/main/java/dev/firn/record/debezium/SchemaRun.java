package dev.firn.record.debezium;

import java.util.Set;

/**
 * Successive change events of a batch that show the same columns and the same key.
 *
 * @param key the folded names of the message key's fields. Empty if there is no message key, or it has no fields
 */
public record SchemaRun(SourceSchema schema, Set<String> key, SourcePosition first, SourcePosition last) {}
