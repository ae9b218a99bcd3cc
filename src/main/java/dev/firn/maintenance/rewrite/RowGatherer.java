package dev.firn.maintenance.rewrite;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.BudgetFullException;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Copies single rows, in the order given, into batches of about one size. A row that is larger gets a batch of its own.
 */
final class RowGatherer implements AutoCloseable {
    private final Schema schema;
    private final RewriteMemory memory;
    private final long batchBytes;
    private final BatchSink sink;
    private @Nullable ReservedBatch open;

    RowGatherer(Schema schema, RewriteMemory memory, long batchBytes, BatchSink sink) {
        this.schema = schema;
        this.memory = memory;
        this.batchBytes = batchBytes;
        this.sink = sink;
    }

    /** The source must stay open until this returns, and no longer. */
    void add(ReservedBatch source, int row) {
        if (source.rows() == 1 && source.bytes() > batchBytes) {
            // The row is passed on in its own batch, as a copy of it might not fit in memory.
            flush();
            sink.add(source);
            sink.flush();
            return;
        }
        ReservedBatch target = memory.retrying(this::free, () -> copy(source, row));
        if (target.bytes() > 2 * batchBytes && target.rows() > 1) {
            target.batch().root().truncate(target.rows() - 1);
            flush();
            add(source, row);
        } else if (target.bytes() >= batchBytes) {
            flush();
        }
    }

    void flush() {
        ReservedBatch full = open;
        if (full != null && full.rows() > 0) {
            open = null;
            sink.add(full);
            memory.throttle().pause();
        }
    }

    @Override
    public void close() {
        if (open != null) {
            open.close();
            open = null;
        }
    }

    private ReservedBatch copy(ReservedBatch source, int row) {
        if (open == null) {
            open = ReservedBatch.empty(schema, memory.budget());
        }
        int rows = open.rows();
        try {
            open.batch().addRows(source.batch(), row, row + 1);
            return open;
        } catch (BudgetFullException e) {
            open.batch().root().truncate(rows);
            throw e;
        }
    }

    private void free() {
        flush();
        close();
        sink.flush();
    }
}
