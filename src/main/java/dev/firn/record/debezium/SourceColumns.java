package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.debezium.ConnectType.Encoding;
import dev.firn.record.debezium.SourceColumn.OldRows;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Reads a source table's columns from the type of an event's row. */
final class SourceColumns {
    // The mirror's table properties store the names, so they need a bound. These are far above what databases allow.
    private static final int MAX_NAME_BYTES = 256 << 10;
    private static final int MAX_COLUMNS = 4096;
    private static final int MAX_DEFAULT_CHARS = 1024;
    // What Debezium gives as the default where the database computes one, as with now() or gen_random_uuid().
    private static final Pattern COMPUTED =
            Pattern.compile("\"(1970-01-01)?T?(00:00(:00)?([.]0+)?(Z|[+]00:00)?)?\"|\"0{8}(-0{4}){3}-0{12}\"");
    // For these PostgreSQL functions, which take no parentheses, Debezium gives the function's name as the default.
    private static final Pattern OF_SESSION = Pattern.compile("\"(CURRENT_(USER|ROLE|SCHEMA|CATALOG)|SESSION_USER)\"");

    private SourceColumns() {}

    /**
     * The columns of a row type, or an unknown schema if they are too many or their names too long. In an unwrapped
     * event, fields that begin with two underscores are Debezium's metadata, and are left out.
     */
    static SourceSchema of(ConnectType row, boolean unwrapped, Reservation memory) {
        if (row.fields.size() > MAX_COLUMNS
                || row.fields.stream().mapToLong(field -> field.name().length).sum() > MAX_NAME_BYTES) {
            return SourceSchema.UNKNOWN;
        }
        List<SourceColumn> columns = new ArrayList<>();
        for (ConnectType.Field field : row.fields) {
            if (!unwrapped || !field.nameText().startsWith("__")) {
                columns.add(columnOf(field, memory));
            }
        }
        return SourceSchema.of(columns);
    }

    private static SourceColumn columnOf(ConnectType.Field field, Reservation memory) {
        Type type = field.type().column;
        if (type == null || type.isNestedType()) {
            boolean isNull = !field.required() && field.defaultValue() == null;
            return new SourceColumn(
                    field.nameText(),
                    type == null ? null : SourceColumn.NESTED,
                    isNull ? OldRows.NULL : OldRows.UNKNOWN,
                    null);
        }
        String value = constantDefault(field, type, memory);
        OldRows oldRows;
        if (value != null) {
            oldRows = field.required() ? OldRows.DEFAULT : OldRows.DEFAULT_OR_NULL;
        } else {
            oldRows = field.required() || field.defaultValue() != null ? OldRows.UNKNOWN : OldRows.NULL;
        }
        return new SourceColumn(field.nameText(), type.toString(), oldRows, value);
    }

    /** The field's default as plain JSON that needs no schema, or null if it is not known to be a constant. */
    private static @Nullable String constantDefault(ConnectType.Field field, Type column, Reservation memory) {
        String sent = field.defaultValue();
        if (sent == null
                || sent.length() > MAX_DEFAULT_CHARS
                || OF_SESSION.matcher(sent).matches()) {
            return null;
        }
        try (Tape in = new Tape(memory);
                Tape out = new Tape(memory)) {
            if (!Tokens.parseFields(Map.of("default", sent), in, 2)) {
                return null;
            }
            out.begin();
            new ConnectValues(in, out).copy(2, field.type(), false);
            String value = new String(out.toJson(), UTF_8);
            boolean isText = field.type().encoding == Encoding.PLAIN
                    && (column.typeId() == Type.TypeID.STRING || column.typeId() == Type.TypeID.BINARY);
            boolean isConstant = !value.startsWith("{")
                    && !value.equals(SourceTable.History.NULL)
                    && (isText || !COMPUTED.matcher(value).matches());
            return isConstant ? value : null;
        }
    }
}
