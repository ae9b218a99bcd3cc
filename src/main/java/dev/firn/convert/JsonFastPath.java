package dev.firn.convert;

import dev.firn.vector.BytesVector;
import dev.firn.vector.ColumnVector;
import dev.firn.vector.LongVector;
import dev.firn.vector.StructVector;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;
import org.apache.iceberg.types.Type.TypeID;
import org.jspecify.annotations.Nullable;

/**
 * Stores the usual JSON record straight from its bytes: one on a single line, whose fields all have columns of exactly
 * their names. It copies only values that need no conversion, and hands any other to the {@link RowWriter}. It never
 * rejects a record: at anything unusual it leaves no trace, and the record is parsed onto the tape instead.
 */
public final class JsonFastPath {
    /** Stands for a position when the fast path does not apply. */
    public static final int DECLINED = -1;

    private static final int LONG_DIGITS = 18;
    private static final int MAX_RECORDS_SKIPPED = 64;
    private static final byte[] NULL = "null".getBytes(StandardCharsets.US_ASCII);
    private static final byte[] TRUE = "true".getBytes(StandardCharsets.US_ASCII);
    private static final byte[] FALSE = "false".getBytes(StandardCharsets.US_ASCII);

    /** The general parser, for one value. */
    public interface Parser {
        /** Puts the value that lies within this many objects on the tape, and gives its end or {@link #DECLINED}. */
        int parse(int at, int depth);
    }

    private final CompiledField root;
    private final StructVector rows;
    private final RowWriter writer;
    private final Tape tape;
    private final int maxDepth;
    private final int rescuedIndex;
    // For each field, the object in which it was last named.
    private final long[] namedIn;
    private @Nullable Consumer<Tape> extraFields;
    private long objects;
    private int misses;
    private int passOver;

    JsonFastPath(
            CompiledSchema compiled,
            Tape tape,
            StructVector rows,
            RowWriter writer,
            @Nullable CompiledField rescued,
            int maxDepth) {
        this.rescuedIndex = (rescued == null ? compiled.root : rescued).index;
        this.root = compiled.root;
        this.tape = tape;
        this.rows = rows;
        this.writer = writer;
        this.maxDepth = maxDepth;
        this.namedIn = new long[compiled.size()];
    }

    /** Gives the records that follow these fields too, which the action adds to an object on the tape. */
    public void setExtraFields(@Nullable Consumer<Tape> fields) {
        extraFields = fields;
    }

    /** Adds the record that begins here and ends by the limit as a row, and gives its end or {@link #DECLINED}. */
    public int write(byte[] in, int at, int limit, Parser parser) {
        if (passOver > 0) {
            passOver--;
            return DECLINED;
        }
        int row = rows.size();
        long object = objects + 1;
        // A record that names this column then seems to name it twice, and is declined.
        namedIn[rescuedIndex] = object;
        writer.beginRow();
        int end = byteAt(in, at) == '{' ? struct(root, rows, row, in, at, 1, parser) : DECLINED;
        // The bytes past the limit belong to other messages.
        if (end == DECLINED
                || end > limit
                || (extraFields != null && !addFields(extraFields, row, object))
                || !writer.endRow(row)) {
            end = DECLINED;
            rows.truncate(row);
            // A producer whose records are all unusual should not pay twice for each.
            passOver = misses;
            misses = Math.min(2 * misses + 1, MAX_RECORDS_SKIPPED);
        } else {
            misses = 0;
        }
        return end;
    }

    /** Takes back the row that was just added. */
    public void undo() {
        rows.truncate(rows.size() - 1);
    }

    private boolean addFields(Consumer<Tape> fields, int row, long object) {
        tape.begin();
        tape.add(TokenType.OBJECT, 0);
        fields.accept(tape);
        for (int name = 1; name < tape.after(0); name = tape.after(name + 1)) {
            int position = root.findExactly(tape.bytes(name), tape.from(name), tape.to(name));
            if (position < 0
                    || namedIn[root.parts[position].index] == object
                    || !writer.writeValue(root.parts[position], rows.field(position), row, name + 1)) {
                return false;
            }
        }
        return true;
    }

    private int struct(
            CompiledField field, StructVector column, int slot, byte[] in, int start, int depth, Parser parser) {
        CompiledField[] parts = field.parts;
        int inner = column.add(slot);
        long object = ++objects;
        int needed = 0;
        int position = -1;
        int at = start;
        do {
            at = afterSpace(in, at + 1);
            if (++position >= parts.length || !parts[position].quotedName.isAt(in, at)) {
                position = find(field, in, at);
            }
            if (position < 0 || namedIn[parts[position].index] == object) {
                return DECLINED;
            }
            CompiledField part = parts[position];
            namedIn[part.index] = object;
            needed += part.needed ? 1 : 0;
            at += part.quotedName.length;
            if (byteAt(in, at) != ':') {
                return DECLINED;
            }
            at = value(part, column.field(position), inner, in, afterSpace(in, at + 1), depth, parser);
        } while (at != DECLINED && byteAt(in, at) == ',');
        return at != DECLINED && byteAt(in, at) == '}' && needed == field.neededParts ? at + 1 : DECLINED;
    }

    private static int find(CompiledField struct, byte[] in, int at) {
        if (byteAt(in, at) != '"') {
            return CompiledField.UNKNOWN;
        }
        int end = JsonBytes.plainRun(in, at + 1);
        return byteAt(in, end) == '"' ? struct.findExactly(in, at + 1, end) : CompiledField.UNKNOWN;
    }

    private int value(CompiledField field, ColumnVector column, int slot, byte[] in, int at, int depth, Parser parser) {
        int first = byteAt(in, at);
        TypeID type = field.typeId;
        if (first == '"' && type == TypeID.STRING) {
            int end = JsonBytes.plainRun(in, at + 1);
            if (byteAt(in, end) == '"') {
                ((BytesVector) column).add(slot, in, at + 1, end - at - 1);
                return end + 1;
            }
        } else if (first >= '0' && first <= '9' && (type == TypeID.LONG || type == TypeID.INTEGER)) {
            long value = 0;
            int end = at;
            int next = first;
            do {
                value = value * 10 + (next - '0');
                next = byteAt(in, ++end);
            } while (next >= '0' && next <= '9');
            if ((next == ',' || next == '}')
                    && end - at <= (first == '0' ? 1 : LONG_DIGITS)
                    && (type == TypeID.LONG || value == (int) value)) {
                ((LongVector) column).add(slot, value);
                return end;
            }
        } else if (first == '{' && type == TypeID.STRUCT && depth < maxDepth && byteAt(in, at + 1) != '}') {
            return struct(field, (StructVector) column, slot, in, at, depth + 1, parser);
        } else if (first == 'n' && JsonBytes.startsWith(in, at, NULL) && field.definition.isOptional()) {
            return at + NULL.length;
        } else if (type == TypeID.BOOLEAN && JsonBytes.startsWith(in, at, first == 't' ? TRUE : FALSE)) {
            ((LongVector) column).add(slot, first == 't' ? 1 : 0);
            return at + (first == 't' ? TRUE : FALSE).length;
        }
        tape.begin();
        int end = parser.parse(at, depth);
        return end != DECLINED && writer.writeValue(field, column, slot, 0) ? end : DECLINED;
    }

    private static int afterSpace(byte[] in, int at) {
        return byteAt(in, at) == ' ' ? at + 1 : at;
    }

    private static int byteAt(byte[] in, int at) {
        return at < in.length ? in[at] : 0;
    }
}
