package dev.firn.parquet;

import dev.firn.vector.BytesVector;
import dev.firn.vector.ColumnVector;
import dev.firn.vector.RepeatedVector;
import dev.firn.vector.StructVector;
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

    /** The size of the leaf's values in these rows, in PLAIN encoding. */
    long plainBytes(int fromRow, int toRow) {
        int from = fromRow;
        int to = toRow;
        long content = 0;
        for (ColumnVector column : columns) {
            if (column == null) {
                return 0;
            }
            from = column.indexFrom(from);
            to = column.indexFrom(to);
            if (column instanceof RepeatedVector repeated) {
                from = repeated.start(from);
                to = repeated.start(to);
            } else if (column instanceof BytesVector bytes) {
                content = (long) bytes.start(to) - bytes.start(from);
            }
        }
        return content + (long) (to - from) * bytesPerValue;
    }
}
