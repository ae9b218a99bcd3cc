package dev.firn.parquet;

import dev.firn.batch.BytesColumn;
import dev.firn.batch.Column;
import dev.firn.batch.RepeatedColumn;
import dev.firn.batch.StructColumn;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The columns on the path to one leaf, in one batch at a time. */
final class LeafColumns {
    private final List<Leaf.Step> path;
    private final int bytesPerValue;
    private final @Nullable Column[] columns;
    private @Nullable StructColumn root;

    LeafColumns(Leaf leaf) {
        this.path = leaf.path();
        this.bytesPerValue = leaf.bytesPerValue();
        this.columns = new Column[path.size()];
    }

    void moveTo(StructColumn batch) {
        if (batch == root) {
            return;
        }
        root = batch;
        Column column = batch;
        for (int depth = 0; depth < columns.length; depth++) {
            int position = path.get(depth).position();
            if (column instanceof StructColumn struct) {
                column = struct.filled(position);
            } else if (column instanceof RepeatedColumn repeated) {
                column = repeated.part(position);
            }
            columns[depth] = column;
        }
    }

    /** Null if the batch never gave this field a value. */
    @Nullable
    Column at(int depth) {
        return columns[depth];
    }

    /** The size of the leaf's values in these rows, in PLAIN encoding. */
    long plainBytes(int fromRow, int toRow) {
        int from = fromRow;
        int to = toRow;
        long content = 0;
        for (Column column : columns) {
            if (column == null) {
                return 0;
            }
            from = column.indexFrom(from);
            to = column.indexFrom(to);
            if (column instanceof RepeatedColumn repeated) {
                from = repeated.start(from);
                to = repeated.start(to);
            } else if (column instanceof BytesColumn bytes) {
                content = (long) bytes.start(to) - bytes.start(from);
            }
        }
        return content + (long) (to - from) * bytesPerValue;
    }
}
