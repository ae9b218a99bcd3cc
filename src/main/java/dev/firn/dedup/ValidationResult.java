package dev.firn.dedup;

import java.util.List;

/** What a commit decided about one batch. Only {@link Stored} means that anything of it was stored. */
public sealed interface ValidationResult {
    /** The batch is in this snapshot. */
    record Stored(long snapshotId) implements ValidationResult {}

    /** Some of the batch's keys have these receipts already. */
    record Repeated(List<Receipt> receipts) implements ValidationResult {}

    /** The table has changed, and the batch must be decoded again. */
    record Stale() implements ValidationResult {}

    /** The table does not stand where the batch begins. */
    record Fenced(OffsetRange advance, long tableOffset) implements ValidationResult {}
}
