package dev.firn.model.vector;

import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.Pool;
import java.lang.reflect.Array;
import java.util.function.IntFunction;

/**
 * Keeps one kind of the vectors' arrays for later batches. Rows that wait for a commit outlive the collector's young
 * generation, so new arrays for each batch would be copied by it, and then fill the old one.
 *
 * @param <A> an array type
 */
final class VectorArrays<A> {
    static final VectorArrays<byte[]> BYTES = new VectorArrays<>(Byte.BYTES, byte[]::new, 2);
    static final VectorArrays<int[]> INTS = new VectorArrays<>(Integer.BYTES, int[]::new, 4);
    static final VectorArrays<long[]> LONGS = new VectorArrays<>(Long.BYTES, long[]::new, 4);

    private static final int MIN_POOLED_BYTES = 16 << 10;
    private static final int MAX_POOLED_BYTES = 4 << 20;
    // Pooled lengths have only this many bits after their highest, so that batches of about one size share them.
    private static final int LENGTH_BITS = 4;

    final int elementBytes;
    private final IntFunction<A> create;
    private final Pool<A> pool;

    private VectorArrays(int elementBytes, IntFunction<A> create, int partsOfShare) {
        this.elementBytes = elementBytes;
        this.create = create;
        this.pool = new Pool<>(
                OfHeap.IDLE_VECTORS.bytes() / partsOfShare, array -> (long) Array.getLength(array) * elementBytes);
    }

    /** The length to ask for in place of this one, which is the same or up to a sixteenth more. */
    int lengthFor(int wanted) {
        int step = Integer.highestOneBit(wanted) >> LENGTH_BITS;
        return isPooled(wanted) ? (wanted + step - 1) / step * step : wanted;
    }

    /** A longer array that begins as this one does. The rest has whatever its last user left there. */
    A copyOf(A array, int length) {
        long bytes = (long) length * elementBytes;
        A copy = isPooled(length) ? pool.take(bytes, bytes, () -> create.apply(length)) : create.apply(length);
        System.arraycopy(array, 0, copy, 0, Array.getLength(array));
        return copy;
    }

    /** Takes an array that nothing reads any more, and returns an empty one for its place. */
    A recycle(A array) {
        if (isPooled(Array.getLength(array))) {
            pool.give(array);
        }
        return create.apply(0);
    }

    private boolean isPooled(int length) {
        return length >= MIN_POOLED_BYTES / elementBytes && length <= MAX_POOLED_BYTES / elementBytes;
    }
}
