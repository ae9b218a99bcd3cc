package dev.firn.model.vector;

import dev.firn.runtime.memory.Reservation;
import org.apache.iceberg.Schema;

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

    /** Adds rows of a batch of the same schema. */
    public void addRows(ColumnBatch source, int from, int to) {
        root.copySlots(source.root, from, to, rows());
    }
}
