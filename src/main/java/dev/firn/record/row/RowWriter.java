package dev.firn.record.row;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.inference.SchemaInference;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.rescued.RescuedValues;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.Tape;
import dev.firn.record.value.KeyColumns;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Stores records as rows, each whole or not at all. */
public final class RowWriter implements AutoCloseable {
    private final CompiledSchema compiled;
    private final Tape tape;
    private final StructVector rows;
    private final @Nullable SchemaInference inference;
    private final RescuedValues rescued;
    private final FieldWriter fields;
    private final MisfitHandler misfits;
    private final PartitionValueLimit partitionValues;
    private final KeyColumns keys;
    private final PartialRecord partial;

    /**
     * Writes what is on this tape to these rows.
     *
     * @param inference is told of the columns to add and to promote. The rows lack the values for those columns, so they
     *     must be written again if it finds any. Without it, such values are rescued or refused
     */
    public RowWriter(
            TargetTable target,
            CompiledSchema compiled,
            Tape tape,
            StructVector rows,
            @Nullable SchemaInference inference,
            Limits limits,
            Reservation memory) {
        this.compiled = compiled;
        this.tape = tape;
        this.rows = rows;
        this.inference = inference;
        this.rescued = new RescuedValues(tape, memory);
        this.keys = KeyColumns.of(target, compiled);
        this.partial = new PartialRecord(keys, tape);
        this.fields = new FieldWriter(target, compiled, keys, tape, inference, rescued, memory);
        this.misfits = fields.misfits;
        this.partitionValues = new PartitionValueLimit(target.spec(), compiled, limits);
    }

    /**
     * Adds the record on the tape as a row.
     *
     * @throws BadRecordException if it cannot be stored exactly
     */
    public void write() {
        tape.requireRecord();
        writeRow(null, true);
    }

    /**
     * Adds the fields that the record on the tape gives as a row, and returns their ids, which are valid until the next call.
     *
     * @throws BadRecordException if they cannot be stored exactly, or the key is not among them
     */
    public Set<Integer> writePatch() {
        tape.requireRecord();
        partial.begin(PartialRecord.Scope.ALL);
        int row = rows.size();
        writeRow(partial, true);
        CompiledField rescuedField = misfits.rescuedField();
        if (rescuedField != null && misfits.hasRescued(rows, row)) {
            partial.given.add(rescuedField.definition.fieldId());
        }
        return partial.given;
    }

    /**
     * Adds a row with only the key of the record on the tape, and with its version if that is asked for and sent.
     *
     * @throws BadRecordException if those cannot be stored exactly
     */
    public void writeKey(boolean withVersion) {
        tape.requireObject();
        partial.begin(withVersion ? PartialRecord.Scope.KEY_AND_VERSION : PartialRecord.Scope.KEY);
        writeRow(partial, false);
    }

    private void writeRow(@Nullable PartialRecord part, boolean isStored) {
        int row = rows.size();
        try {
            beginRow();
            fields.writeRecord(compiled.root, rows, row, part);
            BadRecordException bad = partitionValues.check(rows);
            if (bad == null && isStored) {
                bad = keys.checkVersion(rows, row, part == null ? null : part.given);
            }
            bad = bad != null ? bad : misfits.checkConversions();
            if (bad != null) {
                throw bad;
            }
        } catch (BadRecordException badRecord) {
            undoRow(row);
            if (inference != null) {
                inference.forgetRecord();
            }
            throw badRecord;
        }
        misfits.endRow(rows, row);
        if (inference != null) {
            inference.keepRecord();
        }
    }

    /** The table's {@link RescuedColumn}, if it has one. */
    public @Nullable CompiledField rescuedField() {
        return misfits.rescuedField();
    }

    /** Grows whenever a record wants the table changed. */
    public long changes() {
        return (inference == null ? 0 : inference.changes())
                + misfits.wantedTypes().size()
                + (lacksRescuedColumn() ? 1 : 0);
    }

    /**
     * Whether values were rescued although the schema has no {@link RescuedColumn}. The rows then lack those values,
     * and must be written again with the column.
     */
    public boolean lacksRescuedColumn() {
        return misfits.lacksRescuedColumn();
    }

    /** How many rows have a rescued value. */
    public int rescuedRows() {
        return misfits.rescuedRows(rows);
    }

    /** By field id, the types to which columns must be converted for values that were rescued or refused. */
    public Map<Integer, Type> wantedTypes() {
        return Map.copyOf(misfits.wantedTypes());
    }

    public List<String> warnings() {
        return fields.warnings.sentences();
    }

    @Override
    public void close() {
        rescued.close();
    }

    /** Begins a row that is filled value by value. {@link #endRow} or {@link #undoRow} must follow. */
    public void beginRow() {
        misfits.beginRow();
        fields.warnings.beginRow();
    }

    /** Takes back the row that was begun last. */
    public void undoRow(int row) {
        rows.truncate(row);
        fields.warnings.forgetRow();
    }

    /** Stores or rescues one value of the tape. Returns false if only the whole record can decide what becomes of it. */
    public boolean writeValue(CompiledField field, ColumnVector column, int slot, int token) {
        return !tape.hasFault() && fields.tryField(field, column, slot, token);
    }

    /** Ends a row whose values came one by one. Returns false if it is bad, or asks for a change of the table. */
    public boolean endRow(int row) {
        if (misfits.rowWantsChange()
                || partitionValues.check(rows) != null
                || keys.checkVersion(rows, row, null) != null) {
            return false;
        }
        misfits.endRow(rows, row);
        return true;
    }
}
