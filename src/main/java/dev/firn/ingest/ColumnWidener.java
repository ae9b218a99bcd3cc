package dev.firn.ingest;

import dev.firn.table.TableName;
import java.util.Set;
import org.apache.iceberg.TableMetadata;

/** Turns {@code int} and {@code long} columns into {@code double} ones, for which their files must be rewritten. */
public interface ColumnWidener {
    /** Whether {@link #widenToDouble} is worth calling for this column. Called for each batch, so it does no I/O. */
    boolean mayWiden(TableMetadata table, int fieldId);

    /**
     * Widens columns for a batch that waits in the table's serial queue.
     *
     * @return true if the table has changed, so that the batch is decoded again; false if the batch is to be stored
     *     with its fractions rescued
     */
    boolean widenToDouble(TableName table, Set<Integer> fieldIds);
}
