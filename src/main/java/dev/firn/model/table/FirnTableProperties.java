package dev.firn.model.table;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The keys of the table properties that Firn adds to Iceberg's. They are stored in tables, so none may change. */
public final class FirnTableProperties {
    /** What becomes of a field that has no column. */
    public static final String SCHEMA_EVOLUTION = "firn.schema.evolution";

    /** The unit, such as seconds, of a number that is sent for a timestamp column. */
    public static final String EPOCH_UNIT = "firn.timestamp.epoch-unit";

    /** What becomes of a value that does not fit its column. */
    public static final String ON_MISMATCH = "firn.schema.on-mismatch";

    /** Globs over dotted names, split by commas: fields that are never stored. */
    public static final String IGNORE_FIELDS = "firn.schema.ignore-fields";

    /** The start of every key of a table's transform. */
    public static final String TRANSFORM_PREFIX = "firn.transform.";

    /** The array whose items are the records. */
    public static final String UNWRAP = TRANSFORM_PREFIX + "unwrap";

    /** An expression. Records for which it is false are dropped. */
    public static final String FILTER = TRANSFORM_PREFIX + "filter";

    /** Followed by a column's name, the key of the expression that computes it. */
    public static final String SET_PREFIX = TRANSFORM_PREFIX + "set.";

    /** Followed by a field's dotted name, the key of its new name. */
    public static final String RENAME_PREFIX = TRANSFORM_PREFIX + "rename.";

    /** Globs over dotted names, split by commas: fields whose values are replaced by their keyed hashes. */
    public static final String HASH = TRANSFORM_PREFIX + "hash";

    /** The key of a column's date or time pattern is this prefix, the column's full name and {@link #FORMAT_SUFFIX}. */
    public static final String COLUMN_PREFIX = "firn.column.";

    public static final String FORMAT_SUFFIX = ".format";

    /** Whether records are appended, or replace the row with their key. */
    public static final String WRITE_MODE = "firn.write.mode";

    /** The full name of the column whose highest value wins among the changes of one key. */
    public static final String VERSION_COLUMN = "firn.upsert.version-column";

    /** Whether a Debezium event is refused if its message key has other fields than the table's key. */
    public static final String CHECK_KEY = "firn.debezium.check-key";

    /** Whether changes of the columns in Debezium's events are followed, and refused where they are ambiguous. */
    public static final String CHECK_COLUMNS = "firn.debezium.check-columns";

    /** While it is true, the table takes no records from requests or routes. */
    public static final String INGEST_PAUSED = "firn.ingest.paused";

    public static final String COMMIT_INTERVAL = "firn.commit.interval";
    public static final String IDEMPOTENCY_WINDOW = "firn.idempotency.window";
    public static final String IDEMPOTENCY_MAX_KEYS = "firn.idempotency.max-keys";
    public static final String MAINTENANCE_ENABLED = "firn.maintenance.enabled";
    public static final String MAX_SNAPSHOTS = "firn.history.max-snapshots";

    /** The date or time column by which rows expire, and the age at which they do. */
    public static final String RETENTION_COLUMN = "firn.retention.column";

    public static final String RETENTION_AGE = "firn.retention.age";

    /** The age at which dead letters expire. */
    public static final String DEAD_LETTER_RETENTION = "firn.dead-letters.retention";

    /** Marks the tables that count against {@code firn.limits.tables}. */
    public static final String AUTO_CREATED = "firn.auto-created";

    /** The start of every key under which Firn keeps its own state. */
    public static final String STATE_PREFIX = "firn.state.";

    /** Holds what a mirror knows of its source table. */
    public static final String SOURCE_TABLE = STATE_PREFIX + "source";
    /** Stands for the transform with which a mirror of PostgreSQL was copied. No other table has it. */
    public static final String COPIED_TRANSFORM = STATE_PREFIX + "postgres-transform";

    /** Holds {@link InferredColumns}. */
    static final String INFERRED_COLUMNS = STATE_PREFIX + "inferred-columns";

    private static final List<String> DECODING = List.of(
            SCHEMA_EVOLUTION,
            EPOCH_UNIT,
            ON_MISMATCH,
            IGNORE_FIELDS,
            WRITE_MODE,
            VERSION_COLUMN,
            INGEST_PAUSED,
            CHECK_KEY,
            CHECK_COLUMNS,
            SOURCE_TABLE);

    private FirnTableProperties() {}

    /**
     * The properties that decide whether and how a batch is decoded. If one of them changes before a batch is
     * committed, that batch starts over.
     */
    public static Map<String, String> forDecoding(Map<String, String> properties) {
        return properties.keySet().stream()
                .filter(key ->
                        DECODING.contains(key) || key.startsWith(COLUMN_PREFIX) || key.startsWith(TRANSFORM_PREFIX))
                .collect(Collectors.toUnmodifiableMap(key -> key, properties::get));
    }
}
