package dev.firn.record.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.StoredRows;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.util.ByteBuffers;

/** Compares the rows of a mirror with those of its source, each value as text. */
final class MirrorRows {
    /** Reads one value of a result's current row. */
    interface ValueReader {
        Object read(ResultSet result, int column) throws SQLException;
    }

    private MirrorRows() {}

    /** A source's rows, each with its columns by name. */
    static List<Map<String, Object>> query(Connection connection, String sql, ValueReader values) throws SQLException {
        List<Map<String, Object>> rows = new ArrayList<>();
        try (PreparedStatement query = connection.prepareStatement(sql);
                ResultSet result = query.executeQuery()) {
            while (result.next()) {
                Map<String, Object> row = new HashMap<>();
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.put(result.getMetaData().getColumnName(column), values.read(result, column));
                }
                rows.add(row);
            }
        }
        return rows;
    }

    static List<Map<String, String>> of(Table table) {
        return texts(StoredRows.of(table).stream().map(MirrorRows::columns).toList());
    }

    /** Names a value that differs first, as whole rows are too long to read. */
    static void assertSame(List<Map<String, String>> actual, List<Map<String, String>> expected) {
        Set<Map.Entry<String, String>> values =
                expected.stream().flatMap(row -> row.entrySet().stream()).collect(Collectors.toSet());
        assertThat(actual.stream()
                        .flatMap(row -> row.entrySet().stream())
                        .filter(value -> !values.contains(value))
                        .findFirst())
                .as("a value that the source lacks")
                .isEmpty();
        assertThat(actual).hasSize(expected.size()).containsExactlyInAnyOrderElementsOf(expected);
    }

    private static Map<String, Object> columns(Record row) {
        Map<String, Object> columns = new HashMap<>();
        row.struct().fields().forEach(field -> columns.put(field.name(), row.getField(field.name())));
        // Iceberg's reader adds this to apply position deletes.
        columns.remove(MetadataColumns.ROW_POSITION.name());
        return columns;
    }

    static List<Map<String, String>> texts(List<Map<String, Object>> rows) {
        return rows.stream()
                .map(row -> row.keySet().stream().collect(Collectors.toMap(name -> name, name -> text(row.get(name)))))
                .toList();
    }

    private static String text(Object value) {
        if (value instanceof List<?> list) {
            return list.stream().map(MirrorRows::text).collect(Collectors.joining(" "));
        }
        if (value instanceof ByteBuffer buffer) {
            return text(ByteBuffers.toByteArray(buffer));
        }
        if (value instanceof LocalTime time) {
            return DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS").format(time);
        }
        if (value instanceof LocalDateTime time) {
            return time.toLocalDate() + "T" + text(time.toLocalTime());
        }
        if (value instanceof OffsetDateTime time) {
            return text(time.withOffsetSameInstant(ZoneOffset.UTC).toLocalDateTime());
        }
        if (value instanceof UUID uuid) {
            return uuid.toString().replace("-", "");
        }
        if (value instanceof BigDecimal number) {
            return number.toPlainString();
        }
        return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(value);
    }
}
