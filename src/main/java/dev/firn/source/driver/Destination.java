package dev.firn.source.driver;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Reservation;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Where a source's batches go: one table, or the tables that a router picks. One thread calls it, and no call waits. */
public interface Destination {
    /** A batch on its way. */
    interface Submission {
        /** Never fails by itself. Cancelling it withdraws whatever is not in a commit yet. */
        CompletableFuture<Outcome> outcome();

        /** Whether the batch waits for its table to be read or changed, so that later batches would only queue behind it. */
        boolean isPreparing();

        /** Whether no batch may be submitted after this one until it has ended. */
        default boolean isBarrier() {
            return false;
        }

        /** The tables that have their part of a routed batch, although the batch as a whole has failed. */
        default Set<TableName> storedIn() {
            return Set.of();
        }
    }

    /**
     * Stores a batch, but only after the one that it follows, and only if that one is stored.
     *
     * @param memory holds the messages' bytes, and is closed here when they are no longer needed
     * @param after an earlier result of this method, or null if all earlier batches have ended. A batch that has failed
     *     is sent again after the one that it followed before
     * @param storedIn the tables to leave out, as an earlier attempt has stored their part
     */
    Submission submit(SourceBatch batch, Reservation memory, @Nullable Submission after, Set<TableName> storedIn);

    /** Where a batch that begins at message {@code from} must end, at the latest at {@code to}. Reject messages before asking. */
    default int endOfBatch(MessageArena messages, int from, int to) {
        return to;
    }

    /** Commits the waiting batches without lingering. */
    void flush();

    /** Ends the lingering of the waiting batches if their table has been paused, or has changed under them. */
    default void recheck() {}

    /**
     * Frees the memory of the waiting batches, by staging their rows in files where a table is busy, and else by a commit.
     *
     * @return true once batches are staged, so that waiting frees no more until their commit is due. It never fails
     */
    default CompletableFuture<Boolean> freeMemory() {
        flush();
        return CompletableFuture.completedFuture(false);
    }

    /** Whether a batch may be split among many tables, so that each flush costs many commits. */
    boolean fansOut();
}
