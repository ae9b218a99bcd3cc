package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.TimePattern;
import dev.firn.record.column.TargetTable;
import dev.firn.record.debezium.ConnectType.Encoding;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** How events without a schema write their values, as far as the table's columns and their formats say. */
final class DeclaredTypes {
    private static final String BASE64 = "base64";
    private static final String TEXT = "text";
    private static final Map<String, Integer> UNITS = Map.of(
            "seconds", ConnectType.SECONDS,
            "milliseconds", ConnectType.MILLIS,
            "microseconds", ConnectType.MICROS,
            "nanoseconds", ConnectType.NANOS);

    private final Map<String, String> properties = new HashMap<>();

    private final FieldRules rules;

    private DeclaredTypes(TargetTable table) {
        this.rules = new FieldRules(table.properties());
        table.properties().forEach((key, value) -> properties.put(ColumnNames.fold(key), ColumnNames.fold(value)));
    }

    /** The type of a row. */
    static ConnectType of(TargetTable table) {
        return new DeclaredTypes(table).of(table.schema().asStruct(), "");
    }

    private ConnectType of(Type type, String path) {
        String format = properties.getOrDefault(ColumnNames.fold(TimePattern.key(path)), "");
        Integer digits = UNITS.get(format);
        return switch (type.typeId()) {
            case DECIMAL -> decimal((Types.DecimalType) type, format);
            case DATE -> ConnectType.scalar(Encoding.DAYS, null);
            case TIME ->
                digits == null
                        ? ConnectType.scalar(Encoding.TIME_OF_UNKNOWN_UNIT, null)
                        : ConnectType.counted(Encoding.TIME, digits, null);
            case TIMESTAMP, TIMESTAMP_NANO ->
                digits == null ? ConnectType.UNKNOWN : ConnectType.counted(Encoding.TIMESTAMP, digits, null);
            case STRING -> digits == null ? string(format) : ConnectType.counted(Encoding.TIME, digits, null);
            case FLOAT, DOUBLE -> ConnectType.scalar(Encoding.VARIABLE_DECIMAL, null);
            case LIST -> ConnectType.array(of(type.asListType().elementType(), path));
            case STRUCT ->
                ConnectType.struct(type.asStructType().fields().stream()
                        .map(field -> new ConnectType.Field(
                                (path.isEmpty() ? rules.sentSpellingOf(field.name()) : field.name()).getBytes(UTF_8),
                                of(field.type(), ColumnNames.join(path, field.name()))))
                        .toList());
            default -> ConnectType.UNKNOWN;
        };
    }

    private static ConnectType decimal(Types.DecimalType type, String format) {
        Encoding encoding = switch (format) {
            case BASE64 -> Encoding.DECIMAL;
            case TEXT -> Encoding.PLAIN;
            default -> Encoding.DECIMAL_OR_TEXT;
        };
        return ConnectType.decimal(encoding, type.precision(), type.scale());
    }

    private static ConnectType string(String format) {
        Encoding encoding = switch (format) {
            case BASE64 -> Encoding.VARIABLE_DECIMAL;
            case TEXT -> Encoding.PLAIN;
            default -> Encoding.VARIABLE_DECIMAL_OR_PLAIN;
        };
        return ConnectType.scalar(encoding, null);
    }
}
