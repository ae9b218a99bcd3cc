package dev.firn.ingest.writer;

import dev.firn.table.commit.OpenTable;
import dev.firn.table.dedup.ValidationResult;
import java.util.function.Function;

/** Batches that were acknowledged before their commit. Each commit of the writer goes behind them, so that order is kept. */
public interface AcknowledgedBatches {
    /** For a service without a journal. */
    AcknowledgedBatches NONE = (table, commit) -> {};

    /**
     * Returns once the table has all that was acknowledged for it before this call, on any replica.
     *
     * @param commit commits one write by itself, on the calling thread
     */
    void commitAll(OpenTable table, Function<PendingWrite, ValidationResult> commit);
}
