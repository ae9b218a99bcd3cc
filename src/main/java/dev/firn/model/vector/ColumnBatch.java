package dev.firn.model.vector;

import dev.firn.runtime.memory.Reservation;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.TypeUtil;

/**
 * Rows of one schema, in columns. Every value fits its type, and every required field of a present struct is set.
 *
 * @param root one struct a row: {@code root.add(rows())} begins a row, and {@code root.truncate(row)} takes it back
 */
public record ColumnBatch(Schema schema, StructVector root) {
    public static ColumnBatch empty(Schema schema, Reservation memory) {
        return new ColumnBatch(schema, new StructVector(schema.asStruct(), memory));
    }

    public int rows() {
        return root.size();
    }

    /** A copy of the same schema, in which only the top-level columns that hold these fields have values. */
    public ColumnBatch withOnly(Set<Integer> fieldIds, Reservation memory) {
        ColumnBatch copy = empty(schema, memory);
        copy.root.addDense(rows());
        Schema kept = TypeUtil.select(schema, fieldIds);
        for (int position = 0; position < schema.columns().size(); position++) {
            ColumnVector column = root.filled(position);
            if (column != null && kept.findField(schema.columns().get(position).fieldId()) != null) {
                copy.root.field(position).copySlots(column, 0, rows(), 0);
            }
        }
        return copy;
    }

    /** Adds rows of a batch of the same schema. */
    public void addRows(ColumnBatch source, int from, int to) {
        root.copySlots(source.root, from, to, rows());
    }
}
