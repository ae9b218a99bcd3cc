package dev.firn.table.upsert;

import dev.firn.runtime.memory.TooLargeException;
import java.util.Arrays;

/** A list of 128-bit digests of keys. They are ordered by a prefix, within which their order does not matter. */
final class Digests {
    static final int PREFIX_BITS = 35;
    /** What a digest takes while the list is sorted. */
    static final int BYTES = 28;

    // A prefix and an index make one positive long.
    static final int INDEX_BITS = Long.SIZE - 1 - PREFIX_BITS;

    private final long[] highs;
    private final long[] lows;
    private int size;

    Digests(int capacity) {
        if (capacity >= 1 << INDEX_BITS) {
            throw new TooLargeException("Cannot commit %d changes at once: send smaller batches".formatted(capacity));
        }
        highs = new long[capacity];
        lows = new long[capacity];
    }

    static long prefix(long high) {
        return high >>> (Long.SIZE - PREFIX_BITS);
    }

    /** Returns the new digest's index. */
    int add(long high, long low) {
        highs[size] = high;
        lows[size] = low;
        return size++;
    }

    int size() {
        return size;
    }

    long high(int index) {
        return highs[index];
    }

    long low(int index) {
        return lows[index];
    }

    void clear() {
        size = 0;
    }

    /** The indexes, by prefix. */
    int[] order() {
        long[] packed = new long[size];
        Arrays.setAll(packed, index -> prefix(highs[index]) << INDEX_BITS | index);
        Arrays.sort(packed);
        int[] order = new int[size];
        Arrays.setAll(order, place -> (int) (packed[place] & ((1 << INDEX_BITS) - 1)));
        return order;
    }
}
