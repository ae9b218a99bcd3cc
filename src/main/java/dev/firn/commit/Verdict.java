package dev.firn.commit;

import java.util.List;

/** What a commit decided about one batch. Only {@link Stored} means that anything of it was stored. */
public sealed interface Verdict {
    /** The batch is in this snapshot. */
    record Stored(long snapshotId) implements Verdict {}

    /** Some of the batch's keys have these receipts already. */
    record Repeated(List<Receipt> receipts) implements Verdict {}

    /** The table has changed, and the batch must be decoded again. */
    record Stale() implements Verdict {}

    /** The table does not stand where the batch begins. */
    record Fenced(Advance advance, long tableOffset) implements Verdict {}
}
