package dev.firn.record.format;

/** How bytes hold records. Dead letters store these names, so they never change. */
public enum InputFormat {
    /** One object, an array of objects, or objects one after another. */
    JSON,
    /** One object a line. */
    NDJSON,
    /** A header row, then rows, split by comma, semicolon, tab or bar. */
    CSV,
    /** The same, where the delimiter is expected to be a tab. */
    TSV,
    /** An Avro container file. */
    AVRO,
    /** One record in Avro's binary encoding, whose writer schema is the message's context. */
    AVRO_RECORD,
    /** Bytes that a listener could not read. They are one bad record, and the message's context is the reason. */
    UNREADABLE,
    /** A Parquet file. */
    PARQUET,
    /** One Protobuf message, whose type and schema are the context. */
    PROTOBUF,
    /** An OTLP request to export logs, in Protobuf. */
    OTLP_LOGS,
    /** The same for spans. */
    OTLP_TRACES,
    /** The same for metrics. */
    OTLP_METRICS,
    /** A parsed record without its ignored fields: a line of JSON, and a line with the types that JSON cannot say. */
    TYPED_JSON,
    /** Rows in the text format of PostgreSQL's {@code COPY}, whose columns are the context. */
    POSTGRES_COPY,
    /** As {@link #TYPED_JSON}: a record with what its table's transform has done for it so far, and with its masks applied. */
    TRANSFORM_MEMO,
    /** As {@link #TYPED_JSON}: a record that was made from a row, and so is transformed already. */
    TRANSFORMED_ROW;

    /** Whether its records have been through a transform. */
    public boolean isTransformed() {
        return this == TRANSFORM_MEMO || this == TRANSFORMED_ROW;
    }

    /** Whether the bytes are known not to be text. */
    public boolean isBinary() {
        return switch (this) {
            case AVRO, AVRO_RECORD, PARQUET, PROTOBUF, OTLP_LOGS, OTLP_TRACES, OTLP_METRICS -> true;
            case JSON, NDJSON, CSV, TSV, UNREADABLE, TYPED_JSON, POSTGRES_COPY, TRANSFORM_MEMO, TRANSFORMED_ROW ->
                false;
        };
    }
}
