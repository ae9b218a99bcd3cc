package dev.firn.ingest.batch;

import dev.firn.model.table.TableName;
import dev.firn.table.status.IngestPause;

/** The table's ingestion is paused. Nothing of the batch was stored. */
public final class TablePausedException extends RuntimeException {
    private final transient TableName table;

    public TablePausedException(TableName table) {
        super(IngestPause.reason(table), null, false, false);
        this.table = table;
    }

    public TableName table() {
        return table;
    }
}
