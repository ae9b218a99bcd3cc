package dev.firn.storage.parquet;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The columns on the path to one leaf, in one batch at a time. */
final class LeafColumns {
    private final List<Leaf.Step> path;
    private final int bytesPerValue;
    private final @Nullable ColumnVector[] columns;
    private @Nullable StructVector root;

    LeafColumns(Leaf leaf) {
        this.path = leaf.path();
        this.bytesPerValue = leaf.bytesPerValue();
        this.columns = new ColumnVector[path.size()];
    }

    void moveTo(StructVector batch) {
        if (batch == root) {
            return;
        }
        root = batch;
        ColumnVector column = batch;
        for (int depth = 0; depth < columns.length; depth++) {
            int position = path.get(depth).position();
            if (column instanceof StructVector struct) {
                column = struct.filled(position);
            } else if (column instanceof RepeatedVector repeated) {
                column = repeated.part(position);
            }
            columns[depth] = column;
        }
    }

    /** Null if the batch never gave this field a value. */
    @Nullable
    ColumnVector at(int depth) {
        return columns[depth];
    }

    /** The index of the leaf's first value in this row or a later one. */
    int valueIndex(int row) {
        int index = row;
        for (ColumnVector column : columns) {
            if (column == null) {
                return 0;
            }
            index = column.indexFrom(index);
            if (column instanceof RepeatedVector repeated) {
                index = repeated.start(index);
            }
        }
        return index;
    }

    /** The size of the leaf's values in these rows, in PLAIN encoding. */
    long plainBytes(int fromRow, int toRow) {
        int from = valueIndex(fromRow);
        int to = valueIndex(toRow);
        long content = columns[columns.length - 1] instanceof BytesVector bytes
                ? (long) bytes.start(to) - bytes.start(from)
                : 0;
        return content + (long) (to - from) * bytesPerValue;
    }
}
