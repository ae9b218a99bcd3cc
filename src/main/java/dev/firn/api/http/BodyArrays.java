package dev.firn.api.http;

import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.Pool;

/** A pool of arrays for large request bodies. An array from the pool may be up to a quarter longer than its body. */
final class BodyArrays {
    // Half of G1's smallest region. G1 may allocate an array of this size or more as a costly "humongous" object.
    private static final int MIN_POOLED_BYTES = 512 << 10;
    private static final int MAX_POOLED_BYTES = 8 << 20;

    private final Pool<byte[]> pool = new Pool<>(OfHeap.IDLE_BODIES.bytes(), array -> array.length);

    /** An array of at least this length. */
    byte[] take(int length) {
        return length < MIN_POOLED_BYTES || length > MAX_POOLED_BYTES
                ? new byte[length]
                : pool.take(length + 1L, length + length / 4L, () -> new byte[length + length / 16]);
    }

    /**
     * Returns a body's array to the pool. Call this only once its batch is stored: a batch that has failed, as by a
     * timeout, may still be being read. A pooled array is always longer than its body, so code that keeps a message's
     * bytes holds a copy of them, never this array.
     */
    void give(Payload body) {
        if (body.length() < body.array().length) {
            pool.give(body.array());
        }
    }
}
