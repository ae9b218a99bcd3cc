package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.RowRetention;
import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.text.Excerpts;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.iceberg.MetricsModes;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;

/**
 * The table properties that a declaration may set. A key in a namespace of Iceberg's or Firn's must be listed here, so
 * none can name a path, a class or Firn's own state, and no misspelt key or value can break a later commit.
 */
public final class TablePropertyValidator {
    private static final int MAX_PROPERTIES = 1000;
    private static final int MAX_VALUE_LENGTH = 4096;
    private static final Pattern OWN_KEY = Pattern.compile("[\\p{L}\\p{N}_][\\p{L}\\p{N}_.:/-]{0,255}");
    private static final Pattern GUARDED_KEY = Pattern.compile(
            "(firn|write|read|commit|history|gc|schema|encryption|compatibility|engine|iceberg|hive|hadoop|fs|parquet"
                    + "|avro|orc|io|s3|gcs|adls|oss|hdfs|glue|client|http-client|rest|header|oauth2|jdbc|table-default"
                    + "|table-override)\\..*"
                    + "|.*[-._](impl|class|location)"
                    + "|location|path|uri|warehouse|token|credential|external|table_type|storage_handler");
    private static final Duration MAX_WINDOW = Duration.ofDays(3650);

    private record Rule(String expected, Predicate<String> accepts) {}

    private static final Rule FLAG = oneOf("true", "false");
    private static final Rule COUNT = between(1, Integer.MAX_VALUE);
    private static final Rule LARGE_COUNT = between(1, Long.MAX_VALUE);
    private static final Rule METRICS =
            new Rule("none, counts, truncate(N) or full", value -> MetricsModes.fromString(value) != null);
    private static final Rule ENCODING =
            oneOf("base64", "text", "seconds", "milliseconds", "microseconds", "nanoseconds");
    private static final Rule COLUMN_FORMAT = new Rule(
            "a DateTimeFormatter pattern for a whole date, time or both, such as dd/MM/yyyy HH:mm, or for Debezium's events without a schema "
                    + ENCODING.expected,
            value -> ENCODING.accepts.test(value) || TimePattern.parse(value) != null);
    private static final Rule NAME =
            new Rule("a field's name", value -> !value.isBlank() && value.length() <= ColumnNames.MAX_LENGTH);
    // The decoder checks what an expression says.
    private static final Rule EXPRESSION =
            new Rule("an expression in CEL, of at most " + MAX_VALUE_LENGTH + " characters", value -> !value.isBlank());

    private static final Map<String, Rule> RULES = new HashMap<>();
    private static final Map<String, Rule> COLUMN_RULES = Map.of(
            FirnTableProperties.SET_PREFIX,
            EXPRESSION,
            FirnTableProperties.RENAME_PREFIX,
            NAME,
            TableProperties.METRICS_MODE_COLUMN_CONF_PREFIX,
            METRICS,
            TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX,
            FLAG,
            TableProperties.PARQUET_BLOOM_FILTER_COLUMN_FPP_PREFIX,
            new Rule(
                    "a number between 0 and 1",
                    value -> Double.parseDouble(value) > 0 && Double.parseDouble(value) < 1));

    static {
        allow(
                new Rule("add, ignore or reject", value -> EvolutionMode.parse(value) != null),
                FirnTableProperties.SCHEMA_EVOLUTION);
        allow(
                new Rule(
                        "auto, seconds, milliseconds, microseconds or nanoseconds",
                        value -> EpochUnit.parse(value) != null),
                FirnTableProperties.EPOCH_UNIT);
        allow(
                new Rule("a duration such as 1h or PT1H, up to 3650d", TablePropertyValidator::isWindow),
                FirnTableProperties.IDEMPOTENCY_WINDOW);
        allow(
                new Rule("a duration such as 1m, from 0 up to 1h", TablePropertyValidator::isCommitInterval),
                FirnTableProperties.COMMIT_INTERVAL);
        allow(
                new Rule("dead-letter or adapt", value -> MismatchMode.parse(value) != null),
                FirnTableProperties.ON_MISMATCH);
        allow(
                new Rule("names split by commas, in at most " + MAX_VALUE_LENGTH + " characters", value -> true),
                FirnTableProperties.IGNORE_FIELDS,
                FirnTableProperties.HASH);
        allow(NAME, FirnTableProperties.UNWRAP);
        allow(EXPRESSION, FirnTableProperties.FILTER);
        allow(oneOf("append", UpsertKey.UPSERT_MODE), FirnTableProperties.WRITE_MODE);
        allow(new Rule("a column's name", value -> !value.isBlank()), FirnTableProperties.VERSION_COLUMN);
        allow(new Rule("a column's name", value -> !value.isBlank()), FirnTableProperties.RETENTION_COLUMN);
        allow(
                new Rule(RowRetention.VALID_AGE, RowRetention::isAge),
                FirnTableProperties.RETENTION_AGE,
                FirnTableProperties.DEAD_LETTER_RETENTION);
        allow(between(1, 3), TableProperties.FORMAT_VERSION);
        allow(
                FLAG,
                FirnTableProperties.CHECK_KEY,
                FirnTableProperties.CHECK_COLUMNS,
                FirnTableProperties.INGEST_PAUSED,
                FirnTableProperties.MAINTENANCE_ENABLED,
                TableProperties.GC_ENABLED,
                TableProperties.MANIFEST_MERGE_ENABLED,
                TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED,
                TableProperties.OBJECT_STORE_ENABLED,
                TableProperties.WRITE_OBJECT_STORE_PARTITIONED_PATHS,
                TableProperties.PARQUET_VECTORIZATION_ENABLED);
        allow(
                COUNT,
                FirnTableProperties.MAX_SNAPSHOTS,
                FirnTableProperties.IDEMPOTENCY_MAX_KEYS,
                TableProperties.MANIFEST_MIN_MERGE_COUNT,
                TableProperties.METADATA_PREVIOUS_VERSIONS_MAX,
                TableProperties.METRICS_MAX_INFERRED_COLUMN_DEFAULTS,
                TableProperties.MIN_SNAPSHOTS_TO_KEEP,
                TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
                TableProperties.PARQUET_PAGE_SIZE_BYTES,
                TableProperties.PARQUET_PAGE_ROW_LIMIT,
                TableProperties.PARQUET_DICT_SIZE_BYTES,
                TableProperties.PARQUET_BATCH_SIZE,
                TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES,
                TableProperties.SPLIT_LOOKBACK,
                TableProperties.COMMIT_MIN_RETRY_WAIT_MS,
                TableProperties.COMMIT_MAX_RETRY_WAIT_MS,
                TableProperties.COMMIT_TOTAL_RETRY_TIME_MS);
        allow(
                between(0, Integer.MAX_VALUE),
                TableProperties.COMMIT_NUM_RETRIES,
                TableProperties.WRITE_PARTITION_SUMMARY_LIMIT,
                TableProperties.SPLIT_OPEN_FILE_COST);
        allow(
                LARGE_COUNT,
                TableProperties.MANIFEST_TARGET_SIZE_BYTES,
                TableProperties.WRITE_TARGET_FILE_SIZE_BYTES,
                TableProperties.MAX_REF_AGE_MS,
                TableProperties.SPLIT_SIZE);
        allow(between(0, Long.MAX_VALUE), TableProperties.MAX_SNAPSHOT_AGE_MS);
        allow(METRICS, TableProperties.DEFAULT_WRITE_METRICS_MODE);
        allow(oneOf("parquet"), TableProperties.DEFAULT_FILE_FORMAT);
        allow(
                oneOf("zstd", "gzip", "snappy", "uncompressed"),
                TableProperties.PARQUET_COMPRESSION,
                TableProperties.MANIFEST_COMPRESSION,
                TableProperties.AVRO_COMPRESSION);
        allow(between(1, 22), TableProperties.PARQUET_COMPRESSION_LEVEL);
        allow(between(1, 9), TableProperties.MANIFEST_COMPRESSION_LEVEL, TableProperties.AVRO_COMPRESSION_LEVEL);
        allow(oneOf("none", "gzip"), TableProperties.METADATA_COMPRESSION);
        allow(oneOf("none", "hash", "range"), TableProperties.WRITE_DISTRIBUTION_MODE);
        allow(
                oneOf("copy-on-write", "merge-on-read"),
                TableProperties.DELETE_MODE,
                TableProperties.UPDATE_MODE,
                TableProperties.MERGE_MODE);
        allow(
                oneOf("serializable", "snapshot"),
                TableProperties.DELETE_ISOLATION_LEVEL,
                TableProperties.UPDATE_ISOLATION_LEVEL,
                TableProperties.MERGE_ISOLATION_LEVEL);
    }

    private TablePropertyValidator() {}

    /** Throws unless all of these may be set. A null value, which removes its key, needs only the key to be allowed. */
    public static void check(Map<String, String> properties) {
        if (properties.size() > MAX_PROPERTIES) {
            throw new InvalidDeclarationException(
                    "Cannot set %d properties: set at most %d".formatted(properties.size(), MAX_PROPERTIES));
        }
        properties.forEach(TablePropertyValidator::check);
    }

    /** Throws {@link ValidationException} if the properties for upserts, retention or ignored fields do not fit the columns. */
    public static void requireUsable(Schema schema, Map<String, String> properties, int formatVersion) {
        TableKeys.requireUsable(schema, properties, formatVersion);
        RowRetention.of(schema, properties);
        new IgnoredNames(properties).requireNoneNeededBy(schema);
    }

    private static void check(String key, @Nullable String value) {
        Rule rule = rule(key);
        if (rule == null) {
            throw new InvalidDeclarationException(
                    "Cannot set table property \"%s\": it is reserved or unknown, so check its spelling or leave it out"
                            .formatted(Excerpts.of(key)));
        }
        if (value != null && !accepts(rule, value)) {
            throw new InvalidDeclarationException("Invalid table property %s \"%s\": use %s"
                    .formatted(Excerpts.of(key), Excerpts.of(value), rule.expected));
        }
    }

    private static @Nullable Rule rule(String key) {
        for (Map.Entry<String, Rule> prefix : COLUMN_RULES.entrySet()) {
            if (key.startsWith(prefix.getKey()) && key.length() <= 2 * ColumnNames.MAX_LENGTH) {
                return prefix.getValue();
            }
        }
        if (TimePattern.isKey(key) && key.length() <= 2 * ColumnNames.MAX_LENGTH) {
            return COLUMN_FORMAT;
        }
        boolean own = OWN_KEY.matcher(key).matches()
                && !GUARDED_KEY.matcher(ColumnNames.fold(key)).matches()
                && !TableProperties.RESERVED_PROPERTIES.contains(key);
        return own ? new Rule("at most " + MAX_VALUE_LENGTH + " characters", value -> true) : RULES.get(key);
    }

    private static boolean accepts(Rule rule, String value) {
        try {
            return value.length() <= MAX_VALUE_LENGTH && rule.accepts.test(value);
        } catch (IllegalArgumentException e) {
            return false;
        }
    }

    private static boolean isCommitInterval(String value) {
        Duration interval = DurationStyle.detectAndParse(value);
        // A bare number would be taken as milliseconds.
        return (interval.isZero() || !Character.isDigit(value.charAt(value.length() - 1)))
                && !interval.isNegative()
                && interval.compareTo(Duration.ofHours(1)) <= 0;
    }

    private static boolean isWindow(String value) {
        Duration window = DurationStyle.detectAndParse(value);
        // A bare number would be taken as milliseconds.
        return !Character.isDigit(value.charAt(value.length() - 1))
                && window.compareTo(Duration.ZERO) > 0
                && window.compareTo(MAX_WINDOW) <= 0;
    }

    private static void allow(Rule rule, String... keys) {
        for (String key : keys) {
            RULES.put(key, rule);
        }
    }

    private static Rule oneOf(String... values) {
        return new Rule(
                String.join(" or ", values), value -> List.of(values).stream().anyMatch(value::equalsIgnoreCase));
    }

    private static Rule between(long least, long most) {
        return new Rule(
                "a whole number from %d to %d".formatted(least, most),
                value -> Long.parseLong(value) >= least && Long.parseLong(value) <= most);
    }
}
