package dev.firn.record.format;

import dev.firn.runtime.memory.ScopedReservation;
import java.util.Arrays;

/** Bytes of one format that are being written from another, within the decoded size limit and the memory budget. */
public final class EncodingBuffer {
    private final ScopedReservation memory;
    private long allowedBytes;
    private byte[] bytes = {};
    private int size;

    /** The limit holds for all that is ever written, also before a {@link #clear}. */
    public EncodingBuffer(long limitBytes, ScopedReservation memory) {
        this.allowedBytes = limitBytes;
        this.memory = memory;
    }

    /** The array that holds the bytes until the next are written. */
    public byte[] array() {
        return bytes;
    }

    public int size() {
        return size;
    }

    public void clear() {
        allowedBytes -= size;
        size = 0;
    }

    /** Writes the low eight bits. */
    public void put(long value) {
        makeRoom(1);
        bytes[size++] = (byte) value;
    }

    public void put(byte[] source, int from, int to) {
        makeRoom(to - from);
        System.arraycopy(source, from, bytes, size, to - from);
        size += to - from;
    }

    public void putLittleEndian(long value, int length) {
        for (int i = 0; i < length; i++) {
            put(value >>> (Byte.SIZE * i));
        }
    }

    /** Seven bits a byte, the lowest first, as in Avro and Protobuf. */
    public void putVarint(long value) {
        long rest = value;
        for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
            put(rest | 0x80);
        }
        put(rest);
    }

    private void makeRoom(int length) {
        long needed = (long) size + length;
        if (needed > allowedBytes) {
            throw BoundedBuffer.tooLarge();
        }
        if (needed > bytes.length) {
            int longer = (int) Math.min(allowedBytes, needed + size / 2 + 256);
            int before = bytes.length;
            memory.grow(longer);
            bytes = Arrays.copyOf(bytes, longer);
            memory.shrink(before);
        }
    }
}
