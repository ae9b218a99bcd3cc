package dev.firn.record.format.postgres;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.record.value.NumberConverter;
import java.util.UUID;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * How the text of a PostgreSQL value is read. Dead letters and mirrors store this as JSON.
 *
 * @param precision of a decimal, and otherwise 0
 * @param delimiter what stands between the elements if the value is an array of this kind, and otherwise null
 */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
public record PostgresType(
        Kind kind, int precision, int scale, @Nullable String delimiter) {
    public static final PostgresType TEXT = of(Kind.TEXT);

    /** These names are stored, so they never change. */
    public enum Kind {
        BOOLEAN,
        INT,
        LONG,
        FLOAT,
        DOUBLE,
        DECIMAL,
        /** A decimal with the currency's sign and separators. */
        MONEY,
        DATE,
        TIME,
        TIMESTAMP,
        TIMESTAMPTZ,
        UUID,
        BYTES,
        TEXT
    }

    public static PostgresType of(Kind kind) {
        return new PostgresType(kind, 0, 0, null);
    }

    /** The type of {@code numeric(precision, scale)}. It is text if no Iceberg decimal holds all its values. */
    public static PostgresType numeric(int precision, int scale) {
        // The scale may be negative, or above the precision.
        int digits = Math.max(precision, scale) - Math.min(scale, 0);
        return digits > NumberConverter.MAX_PRECISION
                ? TEXT
                : new PostgresType(Kind.DECIMAL, digits, Math.max(scale, 0), null);
    }

    public PostgresType asArray(String between) {
        return new PostgresType(kind, precision, scale, between);
    }

    /** The type for a key column. Iceberg allows no list and no floating-point number there, so those stay text. */
    public PostgresType forKey() {
        return delimiter != null || kind == Kind.FLOAT || kind == Kind.DOUBLE ? TEXT : this;
    }

    /** The type of a column for these values. The id of a list's element is 0. */
    public Type toIceberg() {
        Type value = switch (kind) {
            case BOOLEAN -> Types.BooleanType.get();
            case INT -> Types.IntegerType.get();
            case LONG -> Types.LongType.get();
            case FLOAT -> Types.FloatType.get();
            case DOUBLE -> Types.DoubleType.get();
            case DECIMAL, MONEY -> Types.DecimalType.of(precision, scale);
            case DATE -> Types.DateType.get();
            case TIMESTAMP -> Types.TimestampType.withoutZone();
            case TIMESTAMPTZ -> Types.TimestampType.withZone();
            case UUID -> Types.UUIDType.get();
            case BYTES -> Types.BinaryType.get();
            case TIME, TEXT -> Types.StringType.get();
        };
        return delimiter == null ? value : Types.ListType.ofOptional(0, value);
    }
}
