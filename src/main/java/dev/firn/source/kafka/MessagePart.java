package dev.firn.source.kafka;

/** A message's key or its value. Each has a schema of its own. */
enum MessagePart {
    KEY("__key_schema_id", "-key"),
    VALUE("__value_schema_id", "-value");

    private final String schemaIdHeader;
    private final String subjectSuffix;

    MessagePart(String schemaIdHeader, String subjectSuffix) {
        this.schemaIdHeader = schemaIdHeader;
        this.subjectSuffix = subjectSuffix;
    }

    static boolean isSchemaIdHeader(String name) {
        return name.equals(KEY.schemaIdHeader) || name.equals(VALUE.schemaIdHeader);
    }

    /** The header in which its {@link SchemaId} may be. */
    String schemaIdHeader() {
        return schemaIdHeader;
    }

    /** The subject that serializers use by default, by which the registry finds the context of an id. */
    String subject(String topic) {
        return topic + subjectSuffix;
    }
}
