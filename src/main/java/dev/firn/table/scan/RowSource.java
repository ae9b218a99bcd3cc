package dev.firn.table.scan;

import dev.firn.model.vector.ReservedBatch;

/** The stored rows of one file, by position. */
interface RowSource extends AutoCloseable {
    /** Reads at least the row at {@code from}, and perhaps more of those up to {@code to}, within {@code maxBytes}. */
    ReservedBatch read(long from, long to, long maxBytes);

    StoredSchema storedSchema();

    @Override
    void close();
}
