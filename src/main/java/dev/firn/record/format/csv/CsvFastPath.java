package dev.firn.record.format.csv;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.row.RowWriter;
import dev.firn.record.tape.DecimalMark;
import dev.firn.record.tape.Tape;
import dev.firn.record.value.PlainValues;
import java.util.BitSet;
import java.util.List;
import org.apache.iceberg.types.Type.TypeID;

/**
 * Stores the rows of CSV whose names are exactly those of columns, straight from their cells. It stores text and {@link
 * PlainValues} itself, and hands any other cell to the {@link RowWriter}. It never rejects a row: at anything unusual it leaves
 * no trace, and the row is parsed onto the tape instead.
 */
public final class CsvFastPath {
    private final CompiledField root;
    private final Tape tape;
    private final StructVector rows;
    private final RowWriter writer;
    private final PlainValues values;

    /** Writes to the writer's rows and tape. */
    public CsvFastPath(TargetTable target, CompiledSchema compiled, Tape tape, StructVector rows, RowWriter writer) {
        this.root = compiled.root;
        this.tape = tape;
        this.rows = rows;
        this.writer = writer;
        this.values = new PlainValues(target);
    }

    /** The position of each name's column. It is empty unless each has its own, and all needed columns are among them. */
    @SuppressWarnings("ReferenceEquality") // A schema has one object for each field.
    int[] positionsOf(List<byte[]> names) {
        int[] positions = new int[names.size()];
        BitSet named = new BitSet();
        int needed = 0;
        for (int cell = 0; cell < positions.length; cell++) {
            int position = root.findExactly(names.get(cell), 0, names.get(cell).length, cell);
            if (position < 0 || named.get(position) || root.parts[position] == writer.rescuedField()) {
                return new int[0];
            }
            named.set(position);
            positions[cell] = position;
            needed += root.parts[position].needed ? 1 : 0;
        }
        return needed == root.neededParts ? positions : new int[0];
    }

    /** Adds the cells as a row, or returns false. */
    boolean write(CsvCells cells, int[] positions) {
        int row = rows.size();
        writer.beginRow();
        int slot = rows.add(row);
        boolean isStored = true;
        for (int cell = 0; isStored && cell < positions.length; cell++) {
            isStored = store(root.parts[positions[cell]], rows.field(positions[cell]), slot, cells, cell);
        }
        if (isStored && writer.endRow(row)) {
            return true;
        }
        writer.undoRow(row);
        return false;
    }

    private boolean store(CompiledField field, ColumnVector column, int slot, CsvCells cells, int cell) {
        int from = cells.starts[cell];
        int to = cells.ends[cell];
        if (from == to) {
            return field.definition.isOptional();
        }
        if (field.typeId == TypeID.STRING && !cells.escaped[cell]) {
            ((BytesVector) column).add(slot, cells.in, from, to - from);
            return true;
        }
        if (values.read(field, cells.in, from) == to
                && (cells.mark == DecimalMark.POINT || !DecimalMark.hasTwoReadings(cells.in, from, to))) {
            ((LongVector) column).add(slot, values.value());
            return true;
        }
        tape.begin();
        cells.addTo(tape, cell);
        return writer.writeValue(field, column, slot, 0);
    }
}
