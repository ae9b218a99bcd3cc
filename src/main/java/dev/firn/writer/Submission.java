package dev.firn.writer;

import dev.firn.batch.ColumnBatch;
import dev.firn.commit.Claim;
import dev.firn.deadletter.DeadLetter;
import java.util.List;

/**
 * A decoded batch that waits for its commit. It is stored whole or not at all.
 *
 * @param bytes the memory that it holds
 * @param patient whether it may wait {@code firn.commit.queue-delay} for others to share its files
 */
public record Submission(ColumnBatch rows, List<DeadLetter> deadLetters, Claim claim, long bytes, boolean patient) {}
