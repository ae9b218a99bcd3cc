package dev.firn.storage.parquet.reader;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** A part of a page, read from front to back. The array has at least eight bytes after it. */
final class PageBytes {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    final byte[] array;
    private final int end;
    private int at;

    PageBytes(byte[] array, int from, int to) {
        this.array = array;
        this.at = from;
        this.end = to;
    }

    static int intAt(byte[] array, int offset) {
        return (int) INT.get(array, offset);
    }

    static long longAt(byte[] array, int offset) {
        return (long) LONG.get(array, offset);
    }

    /** The number of up to 56 bits that begins at this bit, counted from an offset. */
    static long bitsAt(byte[] array, int offset, long bit, int width) {
        return (longAt(array, offset + (int) (bit >>> 3)) >>> (bit & 7)) & ((1L << width) - 1);
    }

    int remaining() {
        return end - at;
    }

    /** Moves past this many bytes, and returns where they start. */
    int take(long length) {
        if (length < 0 || length > end - at) {
            throw new InvalidParquetException("a page ends within its values");
        }
        at += (int) length;
        return at - (int) length;
    }

    /** Moves past this many bytes, and returns them. */
    PageBytes section(long length) {
        int start = take(length);
        return new PageBytes(array, start, at);
    }

    /** The rest, to be read apart from this. */
    PageBytes copy() {
        return new PageBytes(array, at, end);
    }

    int readByte() {
        return array[take(1)] & 0xff;
    }

    int readInt() {
        return intAt(array, take(Integer.BYTES));
    }

    long readVarLong() {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            int next = readByte();
            value |= (next & 0x7fL) << shift;
            if (next < 0x80) {
                return value;
            }
        }
        throw new InvalidParquetException("a number is longer than 64 bits");
    }

    long readZigZag() {
        long value = readVarLong();
        return (value >>> 1) ^ -(value & 1);
    }
}
