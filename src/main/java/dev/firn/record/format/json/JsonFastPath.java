package dev.firn.record.format.json;

import static dev.firn.record.format.json.JsonBytes.OTHER;
import static dev.firn.record.format.json.JsonBytes.afterSpace;
import static dev.firn.record.tape.ByteWords.byteAt;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.row.RowWriter;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.record.transform.Transformer;
import dev.firn.runtime.memory.Limits;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.iceberg.types.Type.TypeID;
import org.jspecify.annotations.Nullable;

/**
 * Stores the usual JSON record straight from its bytes: one on a single line, whose fields all have columns of exactly
 * their names. It stores the {@link JsonScalars} itself, and hands any other to the {@link RowWriter}. It never
 * rejects a record: at anything unusual it leaves no trace, and the record is parsed onto the tape instead.
 */
public final class JsonFastPath {
    /** Stands for a position when the fast path does not apply. */
    public static final int DECLINED = -1;

    private static final int MAX_RECORDS_SKIPPED = 64;

    /** The general parser, for one value. */
    public interface Parser {
        /** Puts the value that lies within this many objects on the tape, and gives its end or {@link #DECLINED}. */
        int parse(int at, int depth);
    }

    private final CompiledField root;
    private final StructVector rows;
    private final RowWriter writer;
    private final @Nullable Transformer transformer;
    private final @Nullable SentFields sentFields;
    private final JsonScalars scalars;
    private final Tape tape;
    private final int maxDepth;
    private final int rescuedIndex;
    // For each field, the number of the last object that named it, by which a name that comes twice is found.
    private final long[] namedIn;
    private @Nullable Consumer<Tape> extraFields;
    private int firstExtraField;
    private int lastRow;
    private boolean isFiltered;
    private long objects;
    private int misses;
    private int recordsToSkip;

    /**
     * Writes to the writer's rows and tape.
     *
     * @param transformer gets each record without the scalars that it would leave as they are. Parsers must write to its input
     */
    public JsonFastPath(
            TargetTable target,
            CompiledSchema compiled,
            Tape tape,
            StructVector rows,
            RowWriter writer,
            @Nullable Transformer transformer,
            Limits limits) {
        this.rescuedIndex = Objects.requireNonNullElse(writer.rescuedField(), compiled.root).index;
        this.root = compiled.root;
        this.tape = tape;
        this.rows = rows;
        this.writer = writer;
        this.transformer = transformer;
        this.sentFields = transformer == null ? null : new SentFields(root, transformer);
        this.scalars = new JsonScalars(target);
        this.maxDepth = limits.depth();
        this.namedIn = new long[compiled.size()];
    }

    /** Gives the records that follow these fields too, which the action adds to an object on the tape. */
    public void setExtraFields(@Nullable Consumer<Tape> fields) {
        extraFields = fields;
    }

    /** Adds the record that begins here and ends by the limit as a row, unless it is filtered. Gives its end or {@link #DECLINED}. */
    public int write(byte[] in, int at, int limit, Parser parser) {
        if (recordsToSkip > 0) {
            recordsToSkip--;
            return DECLINED;
        }
        int row = rows.size();
        long object = objects + 1;
        // Mark _rescued as already named. A record that sends that field then looks as if it had a duplicate, and is
        // declined.
        namedIn[rescuedIndex] = object;
        writer.beginRow();
        lastRow = row;
        isFiltered = false;
        int end;
        if (byteAt(in, at) != '{') {
            end = DECLINED;
        } else if (transformer != null) {
            end = transformed(transformer, row, in, at, parser);
        } else {
            end = struct(root, rows, row, in, at, 1, parser);
            end = end == DECLINED || extraFields == null || addExtraFields(extraFields, row, object) ? end : DECLINED;
        }
        // The bytes past the limit belong to other messages.
        if (end == DECLINED || end > limit || !(isFiltered || writer.endRow(row))) {
            end = DECLINED;
            writer.undoRow(row);
            // After repeated misses, skip the fast path for more and more records, so that a producer whose records are
            // all unusual does not have each parsed twice.
            recordsToSkip = misses;
            misses = Math.min(2 * misses + 1, MAX_RECORDS_SKIPPED);
        } else {
            misses = 0;
            if (isFiltered) {
                writer.undoRow(row);
            }
        }
        return end;
    }

    /** Takes back the row that was just added. */
    public void undo() {
        writer.undoRow(lastRow);
    }

    private boolean addExtraFields(Consumer<Tape> fields, int row, long object) {
        tape.begin();
        tape.add(TokenType.OBJECT, 0);
        fields.accept(tape);
        return addFromTape(row, object) != DECLINED;
    }

    /** Stores the fields of the object on the tape. Gives how many of them are needed, or {@link #DECLINED}. */
    private int addFromTape(int row, long object) {
        int needed = 0;
        int position = firstExtraField - 1;
        for (int name = 1; name < tape.after(0); name = tape.after(name + 1)) {
            position = root.findExactly(tape.bytes(name), tape.from(name), tape.to(name), position + 1);
            if (position < 0
                    || namedIn[root.parts[position].index] == object
                    || !writer.writeValue(root.parts[position], rows.field(position), row, name + 1)) {
                return DECLINED;
            }
            namedIn[root.parts[position].index] = object;
            needed += root.parts[position].needed ? 1 : 0;
            firstExtraField = name == 1 ? position : firstExtraField;
        }
        return needed;
    }

    /** As {@link #struct}, for a record that has a transform. */
    private int transformed(Transformer step, int row, byte[] in, int start, Parser parser) {
        Tape rest = step.input();
        rest.begin();
        rest.add(TokenType.OBJECT, 0);
        int inner = rows.add(row);
        long object = ++objects;
        int needed = 0;
        SentFields.Field field = null;
        int at = start;
        do {
            at = afterSpace(in, at + 1);
            field = Objects.requireNonNull(sentFields).find(field, in, at);
            CompiledField column = field == null ? null : field.column;
            if (field == null || (column != null && namedIn[column.index] == object)) {
                return DECLINED;
            }
            at = afterSpace(in, at + field.quotedName.length);
            int end = column == null ? OTHER : scalars.store(column, rows.field(field.position), inner, in, at);
            if (column != null && end != OTHER) {
                namedIn[column.index] = object;
                needed += column.needed ? 1 : 0;
            } else {
                rest.addName(field.name, 0);
                end = parser.parse(at, 1);
            }
            at = end;
        } while (at != DECLINED && byteAt(in, at) == ',');
        if (at == DECLINED || byteAt(in, at) != '}' || rest.hasFault()) {
            return DECLINED;
        }
        rest.end(0);
        if (extraFields != null) {
            extraFields.accept(rest);
        }
        isFiltered = !step.apply(Transformer.Extent.WHOLE);
        int more = isFiltered || tape.hasFault() ? DECLINED : addFromTape(row, object);
        return isFiltered || (more != DECLINED && needed + more == root.neededParts) ? at + 1 : DECLINED;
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
            at = afterSpace(in, at + part.quotedName.length);
            ColumnVector values = column.field(position);
            int end = scalars.store(part, values, inner, in, at);
            at = end != OTHER ? end : otherValue(part, values, inner, in, at, depth, parser);
        } while (at != DECLINED && byteAt(in, at) == ',');
        return at != DECLINED && byteAt(in, at) == '}' && needed == field.neededParts ? at + 1 : DECLINED;
    }

    private static int find(CompiledField struct, byte[] in, int at) {
        int end = JsonBytes.endOfPlainString(in, at);
        return end == OTHER || byteAt(in, end) != ':' ? CompiledField.UNKNOWN : struct.findExactly(in, at + 1, end - 1);
    }

    /** A value that is no plain scalar of its column's type. */
    private int otherValue(
            CompiledField field, ColumnVector column, int slot, byte[] in, int at, int depth, Parser parser) {
        int end = JsonBytes.endOfNull(in, at);
        if (end != OTHER && field.definition.isOptional()) {
            return end;
        }
        if (field.typeId == TypeID.STRUCT && byteAt(in, at) == '{' && depth < maxDepth && byteAt(in, at + 1) != '}') {
            return struct(field, (StructVector) column, slot, in, at, depth + 1, parser);
        }
        tape.begin();
        end = parser.parse(at, depth);
        return end != DECLINED && writer.writeValue(field, column, slot, 0) ? end : DECLINED;
    }
}
