package dev.firn.record.format.avro;

import dev.firn.record.format.MalformedInputException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Reads Avro's binary encoding in place. Unlike Avro's own decoder it gives positions instead of copies, and never
 * allocates for a length that the bytes merely claim.
 */
public final class AvroInput {
    private final byte[] bytes;
    private final int end;
    private int at;

    public AvroInput(byte[] bytes, int from, int to) {
        this.bytes = bytes;
        this.at = from;
        this.end = to;
    }

    byte[] bytes() {
        return bytes;
    }

    int position() {
        return at;
    }

    public int remaining() {
        return end - at;
    }

    long readLong() {
        long zigzag = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            int next = bytes[skip(1)];
            zigzag |= (long) (next & 0x7f) << shift;
            if (next >= 0 && (shift < Long.SIZE - 1 || next <= 1)) {
                return (zigzag >>> 1) ^ -(zigzag & 1);
            }
        }
        throw new MalformedInputException("a number has more than 64 bits");
    }

    /** A number from 0 to below this bound. */
    int readIndex(int bound) {
        long index = readLong();
        if (index < 0 || index >= bound) {
            throw new MalformedInputException(
                    "choice " + index + " is not one of the " + bound + " that the schema has");
        }
        return (int) index;
    }

    /** The number of items in the next block of an array or map, which is 0 at its end. */
    long readCount() {
        long count = readLong();
        if (count < 0) {
            readLong(); // The block's size in bytes, for readers that skip it.
        }
        return count == Long.MIN_VALUE ? Long.MAX_VALUE : Math.abs(count);
    }

    long readLittleEndian(int length) {
        int start = skip(length);
        long value = 0;
        for (int i = length - 1; i >= 0; i--) {
            value = (value << Byte.SIZE) | (bytes[start + i] & 0xff);
        }
        return value;
    }

    /** Takes this many bytes, and returns where they start. */
    int skip(long length) {
        if (length < 0 || length > end - at) {
            throw new MalformedInputException("it ends in the middle of a value");
        }
        at += (int) length;
        return at - (int) length;
    }

    /** Takes a length and that many bytes, and returns where the bytes start. */
    int skipSized() {
        return skip(readLong());
    }

    /** The text from {@code start} up to the current position. */
    String textFrom(int start) {
        return new String(bytes, start, at - start, StandardCharsets.UTF_8);
    }

    /** Whether the bytes from {@code start} up to the current position equal {@code expected}. */
    boolean matchesFrom(int start, byte[] expected) {
        return Arrays.equals(bytes, start, at, expected, 0, expected.length);
    }
}
