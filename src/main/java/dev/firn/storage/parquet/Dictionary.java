package dev.firn.storage.parquet;

import dev.firn.model.vector.BytesVector;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.UUID;

/** The distinct values of a column chunk, numbered as they first appear and held in PLAIN encoding. */
final class Dictionary {
    // The hash seed is random, so that no producer can craft values that all collide.
    private static final long SEED = UUID.randomUUID().getLeastSignificantBits();
    private static final long OTHER_SEED = UUID.randomUUID().getMostSignificantBits();
    private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;
    // Used without a helper method, which the JIT compiler does not inline where the first columns seldom reached it.
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int FIRST_CAPACITY = 64;
    private static final int VALUES_READ_TOGETHER = 256;

    private final ByteBuilder plain = new ByteBuilder();
    private final long[] hashes = new long[VALUES_READ_TOGETHER];
    // A hash table with open addressing, at most a quarter full. Each cell holds an id + 1, or 0 if it is empty.
    private int[] table = new int[4 * FIRST_CAPACITY];
    // By id: the value itself if it is a number, and otherwise the hash of its bytes.
    private long[] keys = new long[FIRST_CAPACITY];
    private int[] ends = new int[FIRST_CAPACITY];
    private int size;
    // The size of the part of the table that is in use, less 1. The arrays keep their length when they are cleared.
    private int mask = table.length - 1;

    void clear() {
        size = 0;
        plain.clear();
        resize(FIRST_CAPACITY);
    }

    long heldBytes() {
        return plain.array().length
                + (long) Integer.BYTES * (table.length + ends.length)
                + (long) Long.BYTES * keys.length;
    }

    int size() {
        return size;
    }

    ByteBuilder plain() {
        return plain;
    }

    /** The id of the number at an index, which is stored in this many bytes. */
    int idOf(long[] values, int index, int width) {
        long value = values[index];
        for (int at = (int) mix(value) & mask; ; at = (at + 1) & mask) {
            int id = table[at] - 1;
            if (id < 0) {
                plain.writeNumbers(values, index, index + 1, width);
                return insert(at, value);
            }
            if (keys[id] == value) {
                return id;
            }
        }
    }

    /** The id of a run of bytes, which is stored after its length unless the type fixes that. */
    int idOf(byte[] data, int start, int end, boolean withLength) {
        return idOf(hash(data, start, end), data, start, end, withLength);
    }

    /**
     * Puts the ids of a range of values into an array, from a position on. A large dictionary does not fit in the processor's
     * cache. So the first cells of many values are read together, which lets the waits for memory overlap.
     */
    void idsOf(BytesVector values, int from, int to, boolean withLength, int[] ids, int position) {
        byte[] data = values.data();
        for (int first = from; first < to; first += hashes.length) {
            int count = Math.min(hashes.length, to - first);
            int shift = position + first - from;
            for (int i = 0, start = values.start(first); i < count; i++) {
                int end = values.end(first + i);
                hashes[i] = hash(data, start, end);
                start = end;
            }
            for (int i = 0; i < count; i++) {
                ids[shift + i] = table[(int) mix(hashes[i]) & mask] - 1;
            }
            for (int i = 0, start = values.start(first); i < count; i++) {
                int end = values.end(first + i);
                if (ids[shift + i] < 0 || !matches(ids[shift + i], hashes[i], data, start, end, withLength)) {
                    ids[shift + i] = idOf(hashes[i], data, start, end, withLength);
                }
                start = end;
            }
        }
    }

    private int idOf(long hash, byte[] data, int start, int end, boolean withLength) {
        for (int at = (int) mix(hash) & mask; ; at = (at + 1) & mask) {
            int id = table[at] - 1;
            if (id < 0) {
                if (withLength) {
                    plain.writeInt(end - start);
                }
                plain.write(data, start, end - start);
                return insert(at, hash);
            }
            if (matches(id, hash, data, start, end, withLength)) {
                return id;
            }
        }
    }

    private boolean matches(int id, long hash, byte[] data, int start, int end, boolean withLength) {
        // A hash of 0 or more holds a whole value of under eight bytes, so the bytes need no comparing.
        return keys[id] == hash && (hash >= 0 || holds(id, data, start, end, withLength));
    }

    /**
     * Whether the value with this id equals these bytes, of which there are at least eight. For the usual few dozen
     * bytes, comparing longs is quicker than {@link Arrays#equals}.
     */
    private boolean holds(int id, byte[] data, int start, int end, boolean withLength) {
        int shift = ends[id] - end;
        if (start + shift != (id == 0 ? 0 : ends[id - 1]) + (withLength ? Integer.BYTES : 0)) {
            return false;
        }
        byte[] stored = plain.array();
        int last = end - Long.BYTES;
        long difference = (long) WORDS.get(data, last) ^ (long) WORDS.get(stored, last + shift);
        for (int at = start; at < last; at += Long.BYTES) {
            difference |= (long) WORDS.get(data, at) ^ (long) WORDS.get(stored, at + shift);
        }
        return difference == 0;
    }

    private int insert(int at, long key) {
        keys[size] = key;
        ends[size] = plain.size();
        table[at] = ++size;
        if (4 * size > mask) {
            resize(2 * size);
        }
        return size - 1;
    }

    private void resize(int capacity) {
        mask = 4 * capacity - 1;
        if (capacity > keys.length) {
            table = new int[mask + 1];
            ends = Arrays.copyOf(ends, capacity);
            // Grow keys last. Its length stands for the capacity of all three arrays, so it must stay as it is if an
            // allocation above fails.
            keys = Arrays.copyOf(keys, capacity);
        } else {
            Arrays.fill(table, 0, mask + 1, 0);
        }
        for (int id = 0; id < size; id++) {
            int at = (int) mix(keys[id]) & mask;
            while (table[at] != 0) {
                at = (at + 1) & mask;
            }
            table[at] = id + 1;
        }
    }

    /** Fewer than eight bytes are packed with their length into a number of 0 or more. Other hashes are negative. */
    private static long hash(byte[] data, int start, int end) {
        int length = end - start;
        if (length < Long.BYTES) {
            return ByteBuilder.prefixAt(data, start, length) | (long) length << (Long.SIZE - Byte.SIZE);
        }
        long hash = length * MULTIPLIER;
        int at = start;
        for (; at < end - 2 * Long.BYTES; at += 2 * Long.BYTES) {
            hash = mix((long) WORDS.get(data, at), (long) WORDS.get(data, at + Long.BYTES) ^ hash);
        }
        // The last two words may overlap each other, or the one before them.
        return mix(
                        (long) WORDS.get(data, Math.min(at, end - Long.BYTES)),
                        (long) WORDS.get(data, end - Long.BYTES) ^ hash)
                | Long.MIN_VALUE;
    }

    private static long mix(long first, long second) {
        long one = first ^ SEED;
        long other = second ^ OTHER_SEED;
        return one * other ^ Math.multiplyHigh(one, other);
    }

    private static long mix(long value) {
        long seeded = value ^ SEED;
        return seeded * MULTIPLIER ^ Math.multiplyHigh(seeded, MULTIPLIER);
    }
}
