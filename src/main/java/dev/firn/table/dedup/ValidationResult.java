package dev.firn.table.dedup;

import java.util.List;
import java.util.SortedMap;

/** What a commit decided about one batch. Only {@link Accepted} and {@link Journaled} mean that anything of it was stored. */
public sealed interface ValidationResult {
    /**
     * The batch is in this snapshot.
     *
     * @param deleted how many of its records were deletes that were applied
     * @param superseded how many lost to a newer version of their row
     */
    record Accepted(long snapshotId, int deleted, int superseded) implements ValidationResult {}

    /** The batch is durable in the journal, and a later commit adds it to the table. */
    record Journaled() implements ValidationResult {}

    /** The table's rows make these rows of the batch bad records. It must be decoded again with them as such. */
    record Refused(SortedMap<Integer, String> reasonsByRow) implements ValidationResult {}

    /** Some of the batch's keys have these receipts already. */
    record Duplicate(List<Receipt> receipts) implements ValidationResult {}

    /** The table has changed, and the batch must be decoded again. */
    record StaleSchema() implements ValidationResult {}

    /** The table does not stand where the batch begins. */
    record Misplaced(String reason) implements ValidationResult {}

    /** The batch that this one follows is not in the table. */
    record OutOfTurn() implements ValidationResult {}
}
