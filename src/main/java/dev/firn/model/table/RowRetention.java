package dev.firn.model.table;

import dev.firn.runtime.text.Excerpts;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.springframework.boot.convert.DurationStyle;

/** A table's rows expire once the value of one column is this old. Those in which it is null never do. */
public record RowRetention(int fieldId, Duration age) {
    public static final String VALID_AGE = "a duration such as 30d or P30D, up to 36500d";

    private static final Duration MAX_AGE = Duration.ofDays(36_500);
    private static final Set<Type.TypeID> TYPES =
            Set.of(Type.TypeID.DATE, Type.TypeID.TIMESTAMP, Type.TypeID.TIMESTAMP_NANO);

    /**
     * Empty if the table keeps its rows for good.
     *
     * @throws ValidationException if only one of the two properties is set, or either cannot be used
     */
    public static Optional<RowRetention> of(Schema schema, Map<String, String> properties) {
        String column = properties.get(FirnTableProperties.RETENTION_COLUMN);
        Optional<Duration> age = age(properties, FirnTableProperties.RETENTION_AGE);
        ValidationException.check(
                (column == null) == age.isEmpty(),
                "Cannot use one of %s and %s without the other: set or remove both",
                FirnTableProperties.RETENTION_COLUMN,
                FirnTableProperties.RETENTION_AGE);
        if (column == null) {
            return Optional.empty();
        }
        Types.NestedField field = column.isEmpty() ? null : schema.findField(column);
        if (field == null
                || schema.accessorForField(field.fieldId()) == null
                || !TYPES.contains(field.type().typeId())) {
            throw new ValidationException(
                    "Invalid %s \"%s\": name a date or timestamp column outside lists and maps",
                    FirnTableProperties.RETENTION_COLUMN, Excerpts.of(column));
        }
        return Optional.of(new RowRetention(field.fieldId(), age.orElseThrow()));
    }

    /**
     * The value of a property that is an age, if it is set.
     *
     * @throws ValidationException if it is no {@linkplain #isAge age}
     */
    public static Optional<Duration> age(Map<String, String> properties, String key) {
        return Optional.ofNullable(properties.get(key)).map(value -> {
            ValidationException.check(
                    isAge(value), "Invalid table property %s \"%s\": use %s", key, Excerpts.of(value), VALID_AGE);
            return DurationStyle.detectAndParse(value);
        });
    }

    public static boolean isAge(String value) {
        try {
            Duration age = DurationStyle.detectAndParse(value);
            // A bare number would be taken as milliseconds.
            return !Character.isDigit(value.charAt(value.length() - 1))
                    && age.toSeconds() > 0
                    && age.compareTo(MAX_AGE) <= 0;
        } catch (IllegalArgumentException e) {
            return false;
        }
    }
}
