package dev.firn.table.dedup;

/**
 * Proof that a message with an idempotency key was stored, and the answer that it got.
 *
 * @param commit the number of the commit that stored it
 */
public record Receipt(IdempotencyKey key, int accepted, int rejected, long snapshotId, long millis, long commit) {
    public Receipt {
        key = key.ofRepeat();
    }
}
