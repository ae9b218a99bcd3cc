package dev.firn.api.http;

import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.Pool;

/** The arrays of large bodies, which are used again. One may be up to a quarter longer than its body. */
final class BodyArrays {
    // Half of G1's smallest region, from which an array is allocated as humongous.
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
     * Takes back the array of a batch that is stored. Any other batch may still be read, as after a timeout. A pooled
     * array is longer than its body, so whatever keeps a message's bytes has had to copy them.
     */
    void give(Payload body) {
        if (body.length() < body.array().length) {
            pool.give(body.array());
        }
    }
}
