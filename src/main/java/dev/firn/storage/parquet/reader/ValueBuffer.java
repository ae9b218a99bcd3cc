package dev.firn.storage.parquet.reader;

/** A few thousand values as a page stores them: numbers, or ranges of one array. */
final class ValueBuffer {
    static final int CAPACITY = 2048;
    static final byte[] NO_BYTES = {};

    /** Booleans as 0 or 1, and values of 32 bits sign-extended. */
    final long[] numbers = new long[CAPACITY];

    final int[] starts = new int[CAPACITY];
    final int[] lengths = new int[CAPACITY];
    /** Scratch for a decoder. */
    final int[] ids = new int[CAPACITY];

    byte[] array = NO_BYTES;
}
