package dev.firn.storage.parquet;

import java.util.Arrays;
import java.util.UUID;

/** The distinct values of a column chunk, numbered as they first appear and held in PLAIN encoding. */
final class Dictionary {
    // Secret, so that no producer can send values that all collide.
    private static final long SEED = UUID.randomUUID().getLeastSignificantBits();
    private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;
    private static final int FIRST_CAPACITY = 64;

    private final ByteBuilder plain = new ByteBuilder();
    // Open addressing, at most a quarter full. Holds id + 1.
    private int[] table = new int[4 * FIRST_CAPACITY];
    // A number itself, or the hash of a run of bytes.
    private long[] keys = new long[FIRST_CAPACITY];
    private int[] ends = new int[FIRST_CAPACITY];
    private int size;
    // The arrays outlast a clear, and only so much of the table is in use.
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
        long hash = hash(data, start, end);
        for (int at = (int) mix(hash) & mask; ; at = (at + 1) & mask) {
            int id = table[at] - 1;
            if (id < 0) {
                if (withLength) {
                    plain.writeInt(end - start);
                }
                plain.write(data, start, end - start);
                return insert(at, hash);
            }
            // The hash of a short value is the value.
            if (keys[id] == hash && (hash >= 0 || holds(id, data, start, end, withLength))) {
                return id;
            }
        }
    }

    /** Compares eight or more bytes, which for the usual few dozen is quicker than {@link Arrays#equals}. */
    private boolean holds(int id, byte[] data, int start, int end, boolean withLength) {
        int shift = ends[id] - end;
        if (start + shift != (id == 0 ? 0 : ends[id - 1]) + (withLength ? Integer.BYTES : 0)) {
            return false;
        }
        byte[] stored = plain.array();
        int last = end - Long.BYTES;
        long difference = ByteBuilder.longAt(data, last) ^ ByteBuilder.longAt(stored, last + shift);
        for (int at = start; at < last; at += Long.BYTES) {
            difference |= ByteBuilder.longAt(data, at) ^ ByteBuilder.longAt(stored, at + shift);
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
            // Last, so that it never claims room which the others failed to get.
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
        for (int at = start; at < end - Long.BYTES; at += Long.BYTES) {
            hash = mix(hash ^ ByteBuilder.longAt(data, at));
        }
        return mix(hash ^ ByteBuilder.longAt(data, end - Long.BYTES)) | Long.MIN_VALUE;
    }

    private static long mix(long value) {
        long seeded = value ^ SEED;
        return seeded * MULTIPLIER ^ Math.multiplyHigh(seeded, MULTIPLIER);
    }
}
