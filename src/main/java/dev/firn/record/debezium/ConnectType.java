package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.tape.Tape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A type of Kafka Connect: how its values are written, and the type of a new column for them. Immutable. */
final class ConnectType {
    static final String DECIMAL = "org.apache.kafka.connect.data.Decimal";
    static final int MAX_DIGITS = 38;

    /** A value of which nothing is known. */
    static final ConnectType UNKNOWN = scalar(Encoding.PLAIN, null);

    static final int SECONDS = 0;
    static final int MILLIS = 3;
    static final int MICROS = 6;
    static final int NANOS = 9;

    private static final Type DATE = Types.DateType.get();
    private static final Type TIMESTAMP = Types.TimestampType.withoutZone();
    private static final Type TIMESTAMPTZ = Types.TimestampType.withZone();
    // Times of day get string columns too, because Spark refuses a whole table that has a time column.
    private static final Type STRING = Types.StringType.get();
    private static final List<String> PACKAGES = List.of("org.apache.kafka.connect.data.", "io.debezium.");

    private static final Map<String, ConnectType> LOGICAL = Map.ofEntries(
            Map.entry("org.apache.kafka.connect.data.Date", scalar(Encoding.DAYS, DATE)),
            Map.entry("org.apache.kafka.connect.data.Time", counted(Encoding.TIME, MILLIS, STRING)),
            Map.entry("org.apache.kafka.connect.data.Timestamp", counted(Encoding.TIMESTAMP, MILLIS, TIMESTAMP)),
            Map.entry("io.debezium.time.Date", scalar(Encoding.DAYS, DATE)),
            Map.entry("io.debezium.time.Time", counted(Encoding.TIME, MILLIS, STRING)),
            Map.entry("io.debezium.time.MicroTime", counted(Encoding.TIME, MICROS, STRING)),
            Map.entry("io.debezium.time.NanoTime", counted(Encoding.TIME, NANOS, STRING)),
            Map.entry("io.debezium.time.Timestamp", counted(Encoding.TIMESTAMP, MILLIS, TIMESTAMP)),
            Map.entry("io.debezium.time.MicroTimestamp", counted(Encoding.TIMESTAMP, MICROS, TIMESTAMP)),
            Map.entry("io.debezium.time.NanoTimestamp", counted(Encoding.TIMESTAMP, NANOS, TIMESTAMP)),
            Map.entry("io.debezium.time.IsoDate", scalar(Encoding.DAYS, DATE)),
            Map.entry("io.debezium.time.IsoTime", scalar(Encoding.ISO_TIME, STRING)),
            Map.entry("io.debezium.time.IsoTimestamp", scalar(Encoding.ISO_TIMESTAMP, TIMESTAMP)),
            Map.entry("io.debezium.time.ZonedTime", scalar(Encoding.PLAIN, STRING)),
            Map.entry("io.debezium.time.ZonedTimestamp", scalar(Encoding.PLAIN, TIMESTAMPTZ)),
            Map.entry("io.debezium.time.StructuredDate", scalar(Encoding.STRUCTURED, DATE)),
            Map.entry("io.debezium.time.StructuredTime", scalar(Encoding.STRUCTURED, STRING)),
            Map.entry("io.debezium.time.StructuredZonedTime", scalar(Encoding.STRUCTURED, STRING)),
            Map.entry("io.debezium.time.StructuredTimestamp", scalar(Encoding.STRUCTURED, TIMESTAMP)),
            Map.entry("io.debezium.time.StructuredZonedTimestamp", scalar(Encoding.STRUCTURED, TIMESTAMPTZ)),
            Map.entry("io.debezium.data.Uuid", scalar(Encoding.PLAIN, Types.UUIDType.get())),
            Map.entry("io.debezium.data.VariableScaleDecimal", scalar(Encoding.VARIABLE_DECIMAL, STRING)));

    /** How a value is written. */
    enum Encoding {
        /** As any sender would write it. */
        PLAIN,
        /** The unscaled value's bytes, or else a {@link #VARIABLE_DECIMAL}. */
        DECIMAL,
        /** Either the unscaled value's bytes in Base64, or the number as text. No schema or property says which. */
        DECIMAL_OR_TEXT,
        /** A struct of a scale and the unscaled value's bytes. */
        VARIABLE_DECIMAL,
        /** Either a {@link #VARIABLE_DECIMAL} or an ordinary value. No schema or property says which. */
        VARIABLE_DECIMAL_OR_PLAIN,
        DAYS,
        /** A count of units since midnight. The type's scale gives the unit: 3 for milliseconds, 6 for microseconds. */
        TIME,
        /** A count since midnight, in a unit that nothing names. */
        TIME_OF_UNKNOWN_UNIT,
        /** A count of units since 1970. The type's scale gives the unit, as for {@link #TIME}. */
        TIMESTAMP,
        /** Text that ends in Z, though the value has no zone. */
        ISO_TIME,
        ISO_TIMESTAMP,
        /** A struct with a number for each part of a date or time. */
        STRUCTURED,
        /** A boolean for an integer column, or an integer for a boolean one. */
        FLAG,
        /** A value that was sent as a float, for a column that the source has since changed to a double. */
        WIDENED_FLOAT,
        STRUCT,
        ARRAY,
        MAP
    }

    /**
     * A field of a struct.
     *
     * @param writerType the place of its column's type among those of its schema, counted from 1, or 0
     * @param defaultValue as Connect writes it in JSON
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Field(
            byte[] name,
            ConnectType type,
            int writerType,
            boolean required,
            @Nullable String defaultValue) {
        /** Stands for a default whose value is not known. */
        static final String UNKNOWN_DEFAULT = "{}";

        /** One of which no schema says anything. */
        Field(byte[] name, ConnectType type) {
            this(name, type, 0, false, null);
        }

        String nameText() {
            return new String(name, UTF_8);
        }
    }

    final Encoding encoding;
    /** The Iceberg type of a new column for these values, or null if it is to be inferred from the values. */
    final @Nullable Type column;

    final int scale;

    final List<Field> fields;

    private final Map<String, Integer> byName = new HashMap<>();
    private final @Nullable ConnectType element;

    private ConnectType(
            Encoding encoding, @Nullable Type column, int scale, List<Field> fields, @Nullable ConnectType element) {
        this.encoding = encoding;
        this.column = column;
        this.scale = scale;
        this.fields = fields;
        this.element = element;
        for (int index = 0; index < fields.size(); index++) {
            byName.putIfAbsent(ColumnNames.fold(fields.get(index).nameText()), index);
        }
    }

    /** The logical type of this name, unless Firn knows none or it is a decimal. */
    static @Nullable ConnectType named(String name) {
        return LOGICAL.get(unshaded(name));
    }

    /**
     * A type's name without the package prefix that Flink CDC adds when it relocates Connect's and Debezium's classes.
     */
    static String unshaded(String name) {
        for (String original : PACKAGES) {
            int start = name.indexOf("." + original);
            if (start >= 0) {
                return name.substring(start + 1);
            }
        }
        return name;
    }

    /** A time whose number has so many digits for the fraction of a second. */
    static ConnectType counted(Encoding encoding, int digits, @Nullable Type column) {
        return new ConnectType(encoding, column, digits, List.of(), null);
    }

    static ConnectType scalar(Encoding encoding, @Nullable Type column) {
        return new ConnectType(encoding, column, 0, List.of(), null);
    }

    /**
     * Iceberg's decimals end at 38 digits, and text is the only other type that holds one exactly. Oracle's scale may be
     * negative, or above the precision.
     */
    static ConnectType decimal(Encoding encoding, int precision, int scale) {
        int digits = Math.max(precision, scale) - Math.min(scale, 0);
        Type column = precision > 0 && digits <= MAX_DIGITS ? Types.DecimalType.of(digits, Math.max(scale, 0)) : STRING;
        return new ConnectType(encoding, column, scale, List.of(), null);
    }

    static ConnectType struct(List<Field> fields) {
        List<Types.NestedField> columns = new ArrayList<>();
        for (Field field : fields) {
            if (field.type.column != null) {
                columns.add(Types.NestedField.optional(0, field.nameText(), field.type.column));
            }
        }
        boolean whole = !columns.isEmpty() && columns.size() == fields.size();
        return new ConnectType(Encoding.STRUCT, whole ? Types.StructType.of(columns) : null, 0, fields, null);
    }

    static ConnectType array(ConnectType element) {
        Type column = element.column == null ? null : Types.ListType.ofOptional(0, element.column);
        return new ConnectType(Encoding.ARRAY, column, 0, List.of(), element);
    }

    /** The type of a map with these values. The keys of its column are always strings. */
    static ConnectType map(ConnectType value) {
        Type column =
                value.column == null ? null : Types.MapType.ofOptional(0, 0, Types.StringType.get(), value.column);
        return new ConnectType(Encoding.MAP, column, 0, List.of(), value);
    }

    /** The type of an array's elements or of a map's values. */
    ConnectType element() {
        return element == null ? UNKNOWN : element;
    }

    /**
     * The index of the field that a name token names, or -1. The index {@code guess} is tried first, because values
     * mostly come in the order of their schema.
     */
    int indexOf(Tape tape, int name, int guess) {
        if (guess < fields.size() && Tokens.hasBytes(tape, name, fields.get(guess).name)) {
            return guess;
        }
        return fields.isEmpty() ? -1 : byName.getOrDefault(ColumnNames.fold(tape.name(name)), -1);
    }

    ConnectType typeOf(String foldedName) {
        Integer index = byName.get(foldedName);
        return index == null ? UNKNOWN : fields.get(index).type;
    }
}
