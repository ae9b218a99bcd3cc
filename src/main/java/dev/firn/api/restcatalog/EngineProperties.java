package dev.firn.api.restcatalog;

import dev.firn.api.inspect.PropertyRedactor;
import dev.firn.model.schema.TablePropertyValidator;
import dev.firn.runtime.text.Excerpts;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.mapping.NameMappingParser;
import org.jspecify.annotations.Nullable;

/**
 * The properties that an engine may set and remove: those that a declaration may, and those that steer only engines.
 * None names a class, a path, a credential or Firn's own state.
 */
final class EngineProperties {

    // Firn reads none of these, so their values are the engines' business.
    private static final Pattern FOR_ENGINES = Pattern.compile(String.join(
            "|",
            "read\\.(orc\\.[a-z.-]+|split\\.(metadata-target-size|adaptive-size\\.enabled)|(data|delete)-planning-mode)",
            "write\\.(spark|orc|delete\\.(parquet|avro|orc))\\.[a-z.-]+(?<!impl|class|path|location)",
            "write\\.parquet\\.(row-group-(limit|size|size-track-uncompressed|check-(min|max)-record-count)"
                    + "|row-groups-per-file|target-file-size-bytes|page-version|shred-variants"
                    + "|variant-inference-buffer-size|bloom-filter-adaptive-enabled"
                    + "|(bloom-filter-ndv|stats-enabled|dict-encoding-enabled)\\.column\\..+)",
            "write\\.(wap|upsert)\\.enabled",
            "write\\.(delete|update|merge)\\.(distribution-mode|granularity|target-file-size-bytes)",
            "write(\\.delete)?\\.format\\.default",
            "commit\\.status-check\\.(num-retries|(min|max)-wait-ms|total-timeout-ms)",
            "engine\\.hive\\.(lock-)?enabled",
            "orc\\.bloom\\.filter\\.(columns|fpp)",
            "table_type"));

    // How a client reaches its catalog and its store. Flink's connector form sends these as properties of a new table.
    private static final Pattern CONNECTION = Pattern.compile(
            "uri|warehouse|token|credential|scope|oauth2-server-uri|token-[a-z-]+|(catalog|io|metrics-reporter)-impl"
                    + "|src-catalog|(s3|gcs|adls|oss|client|http-client|rest|header|oauth2|hadoop|fs)\\..+");

    private EngineProperties() {}

    /** The properties for a new table, less the client's own connection settings, which no table should keep. */
    static Map<String, String> withoutConnection(Map<String, String> sent) {
        Map<String, String> kept = new HashMap<>(sent);
        kept.keySet().removeIf(CONNECTION.asMatchPredicate());
        return kept;
    }

    /** Rejects the change if it adds, alters or removes a property that engines may not set. Unchanged ones pass. */
    static void checkChange(Map<String, String> before, Map<String, String> after) {

        before.keySet().stream().filter(key -> !after.containsKey(key)).forEach(key -> check(key, null));
        after.forEach((key, value) -> {
            if (!value.equals(before.get(key))) {
                check(key, value);
            }
        });
    }

    /** Rejects any property name that replies hide, whether or not it is set, so that the answer reveals nothing. */
    static void requireVisible(Collection<String> keys) {
        for (String key : keys) {
            if (PropertyRedactor.isHidden(key)) {
                throw new InvalidRequestException(
                        "Cannot set or remove property \"%s\", which is Firn's own or may hold a credential: leave it out"
                                .formatted(Excerpts.of(key)));
            }
        }
    }

    /** Checks the properties of a new table or namespace. */
    static void checkNew(Map<String, String> properties) {
        requireVisible(properties.keySet());
        checkChange(Map.of(), properties);
    }

    /**
     * Rejects a change that leaves a table on which upserts or retention would fail. If the table was already in that
     * state the change passes, so that it can be mended in several steps.
     */
    static void requireUsable(@Nullable TableMetadata before, TableMetadata after) {
        Optional<String> fault = fault(after);
        if (fault.isPresent() && (before == null || fault(before).isEmpty())) {
            throw new InvalidRequestException(fault.get());
        }
    }

    private static Optional<String> fault(TableMetadata table) {
        try {
            TablePropertyValidator.requireUsable(table.schema(), table.properties(), table.formatVersion());
            return Optional.empty();
        } catch (ValidationException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private static void check(String key, @Nullable String value) {
        if (key.equals(TableProperties.DEFAULT_NAME_MAPPING)) {
            Optional.ofNullable(value).ifPresent(EngineProperties::checkNameMapping);
        } else if (!FOR_ENGINES.matcher(key).matches()) {
            TablePropertyValidator.check(Collections.singletonMap(key, value));
        }
    }

    private static void checkNameMapping(String json) {
        try {
            NameMappingParser.fromJson(json);
        } catch (RuntimeException e) {
            throw new InvalidRequestException(
                    "Invalid property %s: write it as Iceberg's specification says"
                            .formatted(TableProperties.DEFAULT_NAME_MAPPING),
                    e);
        }
    }
}
