package dev.firn.source.driver;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Reservation;
import java.util.Set;

/**
 * Messages that a {@link Source} has ready, and the way by which it learns what became of them. A batch is built at most
 * once. Submitted batches get their outcomes in the order in which they were polled.
 */
public interface PolledBatch {
    /** The number of messages. It is 0 for a batch that only moves the source's position. */
    int size();

    /** What the budget is charged before the batch is built. */
    long bytes();

    /** How long the source lets the batch wait for others to share its commit. */
    Pace pace();

    /**
     * Makes the batch. An exception becomes its outcome.
     *
     * @param memory holds {@link #bytes}, and is charged for whatever more this allocates
     * @param pace the batch's own {@link #pace}, or a quicker one
     */
    SourceBatch build(Reservation memory, Pace pace);

    /** The batch is in flight, so the next poll begins after it. The driver keeps this object until the outcome is known. */
    void submitted();

    /** The whole batch is durable. */
    void stored(IngestResult result);

    /**
     * The batch has failed, perhaps before it was {@link #submitted}. The driver decides how to go on.
     *
     * @param storedIn the tables that have their part all the same, if the batch was routed
     */
    default void notStored(Outcome.Failure failure, Set<TableName> storedIn) {}

    /**
     * The batch's only message does not fit in memory, or is malformed. The source is to set it aside with this reason,
     * for example as a dead letter when it is polled again.
     *
     * @return false if that would not help, as when the message was rejected already
     */
    boolean reject(String reason);

    /** The tables that a router must leave out, as an earlier attempt has stored their part of these messages. */
    default Set<TableName> storedIn() {
        return Set.of();
    }

    /** The size of the messages if the budget is not charged for all that they keep in the heap, and otherwise 0. */
    default long largeBytes() {
        return 0;
    }
}
