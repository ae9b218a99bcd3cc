package dev.firn.writer;

import dev.firn.deadletter.DeadLetter;
import dev.firn.dedup.CommitRequirements;
import dev.firn.vector.ColumnBatch;
import java.util.List;

/**
 * A decoded batch that waits for its commit. It is stored whole or not at all.
 *
 * @param bytes the memory that it holds
 * @param mayLinger whether it may wait {@code firn.commit.queue-delay} for others to share its files
 */
public record PendingWrite(
        ColumnBatch rows,
        List<DeadLetter> deadLetters,
        CommitRequirements requirements,
        long bytes,
        boolean mayLinger) {}
