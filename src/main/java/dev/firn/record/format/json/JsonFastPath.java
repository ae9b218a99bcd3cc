package dev.firn.record.format.json;

import static dev.firn.record.format.json.JsonBytes.OTHER;
import static dev.firn.record.format.json.JsonBytes.afterSpace;
import static dev.firn.record.tape.ByteWords.byteAt;

import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.format.json.NamedColumns.Column;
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
    /** Stands for a position when the fast path does not apply. The byte there reads as zero, which ends every loop. */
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
    private final NamedColumns columns;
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
        this.root = compiled.root;
        this.tape = tape;
        this.rows = rows;
        this.writer = writer;
        this.transformer = transformer;
        this.scalars = new JsonScalars(target);
        this.maxDepth = limits.depth();
        this.columns = new NamedColumns(compiled, rows, writer.rescuedField());
        this.sentFields = transformer == null ? null : new SentFields(columns, transformer);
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
        writer.beginRow();
        lastRow = row;
        isFiltered = false;
        int end;
        if (byteAt(in, at) != '{') {
            end = DECLINED;
        } else if (transformer != null) {
            end = transformed(transformer, row, in, at, parser);
        } else {
            end = struct(columns.root(), row, in, at, 1, parser);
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
            Column column = columns.part(columns.root(), position);
            if (column == null
                    || column.namedIn == object
                    || !writer.writeValue(column.field, column.values, row, name + 1)) {
                return DECLINED;
            }
            column.namedIn = object;
            needed += column.needed;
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
            Column column = field == null ? null : field.column;
            if (field == null || (column != null && column.namedIn == object)) {
                return DECLINED;
            }
            at = afterSpace(in, at + field.quotedName.length);
            int end = column == null ? OTHER : scalars.store(column.field, column.values, inner, in, at);
            if (column != null && end != OTHER) {
                column.namedIn = object;
                needed += column.needed;
            } else {
                rest.addName(field.name, 0);
                end = parser.parse(at, 1);
            }
            at = end;
        } while (byteAt(in, at) == ',');
        if (byteAt(in, at) != '}' || rest.hasFault()) {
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

    private int struct(Column struct, int slot, byte[] in, int start, int depth, Parser parser) {
        int inner = ((StructVector) struct.values).add(slot);
        long object = ++objects;
        int needed = 0;
        Column part = null;
        int at = start;
        do {
            at = afterSpace(in, at + 1);
            part = columns.find(struct, part, in, at);
            if (part == null || part.namedIn == object) {
                return DECLINED;
            }
            part.namedIn = object;
            needed += part.needed;
            at = afterSpace(in, at + part.quotedName.length);
            int end = scalars.store(part.field, part.values, inner, in, at);
            at = end != OTHER ? end : otherValue(part, inner, in, at, depth, parser);
        } while (byteAt(in, at) == ',');
        return byteAt(in, at) == '}' && needed == struct.field.neededParts ? at + 1 : DECLINED;
    }

    /** A value that is no plain scalar of its column's type. */
    private int otherValue(Column column, int slot, byte[] in, int at, int depth, Parser parser) {
        CompiledField field = column.field;
        int end = JsonBytes.endOfNull(in, at);
        if (end != OTHER && field.definition.isOptional()) {
            return end;
        }
        if (field.typeId == TypeID.STRUCT && byteAt(in, at) == '{' && depth < maxDepth && byteAt(in, at + 1) != '}') {
            return struct(column, slot, in, at, depth + 1, parser);
        }
        tape.begin();
        end = parser.parse(at, depth);
        return end != DECLINED && writer.writeValue(field, column.values, slot, 0) ? end : DECLINED;
    }
}
