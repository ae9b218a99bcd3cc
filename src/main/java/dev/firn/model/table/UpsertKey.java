package dev.firn.model.table;

import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * What identifies a row of an upsert table, and what orders its changes.
 *
 * @param fieldIds the identifier fields, in ascending order
 * @param versionId the field id of the version column, if the table has one
 */
public record UpsertKey(List<Integer> fieldIds, @Nullable Integer versionId) {
    /** The value of {@link FirnTableProperties#WRITE_MODE} that turns upserts on. */
    public static final String UPSERT_MODE = "upsert";

    private static final int MAX_VERSION_DIGITS = 18;

    public static boolean isUpsertMode(Map<String, String> properties) {
        return UPSERT_MODE.equalsIgnoreCase(properties.get(FirnTableProperties.WRITE_MODE));
    }

    /**
     * Empty unless the table is in upsert mode.
     *
     * @throws ValidationException if it is, and has no key or no such version column as it names
     */
    public static Optional<UpsertKey> of(Schema schema, Map<String, String> properties) {
        if (!isUpsertMode(properties)) {
            return Optional.empty();
        }
        ValidationException.check(
                !schema.identifierFieldIds().isEmpty(),
                "Cannot use %s=upsert on a table that has no key: declare one, as in \"key\": [\"id\"]",
                FirnTableProperties.WRITE_MODE);
        String version = properties.get(FirnTableProperties.VERSION_COLUMN);
        return Optional.of(new UpsertKey(
                schema.identifierFieldIds().stream().sorted().toList(),
                version == null ? null : versionId(schema, version)));
    }

    /** The key's fields, then the version column. */
    public List<Integer> keyAndVersionIds() {
        return Stream.concat(fieldIds.stream(), Stream.ofNullable(versionId)).toList();
    }

    /** Whether this schema still has all of its columns, in types that they can have. */
    public boolean isUsableIn(Schema schema) {
        return keyAndVersionIds().stream().allMatch(id -> schema.findField(id) != null)
                && (versionId == null || canBeVersion(schema.findType(versionId)));
    }

    private static int versionId(Schema schema, String name) {
        Types.NestedField field = name.isEmpty() ? null : schema.findField(name);
        if (field == null
                || schema.accessorForField(field.fieldId()) == null
                || schema.identifierFieldIds().contains(field.fieldId())
                || !canBeVersion(field.type())) {
            throw new ValidationException(
                    "Invalid %s \"%s\": name a column outside the key that holds an int, long, date, timestamp, or decimal of up to %d digits",
                    FirnTableProperties.VERSION_COLUMN, Excerpts.of(name), MAX_VERSION_DIGITS);
        }
        return field.fieldId();
    }

    private static boolean canBeVersion(Type type) {
        return switch (type.typeId()) {
            case INTEGER, LONG, DATE, TIMESTAMP, TIMESTAMP_NANO -> true;
            case DECIMAL -> ((Types.DecimalType) type).precision() <= MAX_VERSION_DIGITS;
            default -> false;
        };
    }
}
