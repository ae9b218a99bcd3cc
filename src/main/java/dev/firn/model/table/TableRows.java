package dev.firn.model.table;

import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;

/** What a table's metadata alone says of its rows. */
public final class TableRows {
    private TableRows() {}

    /** False if the table may have rows, as it does if its snapshot has no summary. */
    public static boolean areNone(TableMetadata table) {
        Snapshot head = table.currentSnapshot();
        return head == null
                || (head.summary() != null && "0".equals(head.summary().get(SnapshotSummary.TOTAL_RECORDS_PROP)));
    }
}
