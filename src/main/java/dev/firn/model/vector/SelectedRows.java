package dev.firn.model.vector;

import java.util.BitSet;

/** Some rows of a batch. */
public record SelectedRows(ColumnBatch batch, BitSet rows) {
    public static SelectedRows all(ColumnBatch batch) {
        BitSet rows = new BitSet(batch.rows());
        rows.set(0, batch.rows());
        return new SelectedRows(batch, rows);
    }
}
