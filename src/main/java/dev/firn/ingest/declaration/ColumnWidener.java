package dev.firn.ingest.declaration;

import dev.firn.model.table.TableName;
import java.util.Map;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;

/** Gives columns wider number types for which their files must be rewritten, such as {@code double} for {@code long}. */
public interface ColumnWidener {
    /** Whether {@link #widen} is worth calling for this column. Called for each batch, so it does no I/O. */
    boolean mayWiden(TableMetadata table, int fieldId);

    /**
     * Widens columns for a batch that waits in the table's serial queue.
     *
     * @return true if the table has changed, so that the batch is decoded again; false if the batch is to be stored
     *     with the values that do not fit rescued or refused
     */
    boolean widen(TableName table, Map<Integer, Type> types);
}
