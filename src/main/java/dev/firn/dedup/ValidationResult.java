package dev.firn.dedup;

import java.util.List;

/** What a commit decided about one batch. Only {@link Accepted} means that anything of it was stored. */
public sealed interface ValidationResult {
    /** The batch is in this snapshot. */
    record Accepted(long snapshotId) implements ValidationResult {}

    /** Some of the batch's keys have these receipts already. */
    record Duplicate(List<Receipt> receipts) implements ValidationResult {}

    /** The table has changed, and the batch must be decoded again. */
    record StaleSchema() implements ValidationResult {}

    /** The table does not stand where the batch begins. */
    record OffsetMismatch(OffsetRange range, long tableOffset) implements ValidationResult {}
}
