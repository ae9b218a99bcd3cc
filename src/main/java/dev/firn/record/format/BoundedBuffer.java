package dev.firn.record.format;

import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/**
 * Collects bytes of unknown number from a source in memory, such as a decompressor. A large result is first only
 * counted and then produced again, so that it is held once, and one past the limit is not held at all.
 */
public final class BoundedBuffer extends OutputStream {
    private static final int HELD_UNCOUNTED_BYTES = 8 << 20;

    /** Writes the same bytes each time. */
    interface Source {
        void writeTo(OutputStream out) throws IOException;
    }

    private final long limitBytes;
    private final ScopedReservation memory;
    private byte[] held = {};
    private long size;

    private BoundedBuffer(long limitBytes, ScopedReservation memory) {
        this.limitBytes = limitBytes;
        this.memory = memory;
    }

    /** All that the source writes, charged to the reservation. */
    public static byte[] of(Source source, long limitBytes, ScopedReservation memory) throws IOException {
        return of(source, 0, limitBytes, memory);
    }

    /** The same for a source that claims a size. If the claim is right, the bytes are produced once and never copied. */
    static byte[] of(Source source, long claimedBytes, long limitBytes, ScopedReservation memory) throws IOException {
        BoundedBuffer out = new BoundedBuffer(limitBytes, memory);
        out.held = resized(
                out.held, claimedBytes > Math.min(limitBytes, HELD_UNCOUNTED_BYTES) ? 0 : (int) claimedBytes, memory);
        source.writeTo(out);
        int size = (int) out.size;
        if (size <= out.held.length) {
            return resized(out.held, size, memory);
        }
        out.held = resized(resized(out.held, 0, memory), size, memory);
        out.size = 0;
        source.writeTo(out);
        return out.held;
    }

    /** A copy of another length, which takes the original's place in the reservation. */
    private static byte[] resized(byte[] bytes, int length, ScopedReservation memory) {
        if (length == bytes.length) {
            return bytes;
        }
        memory.grow(length);
        byte[] copy = Arrays.copyOf(bytes, length);
        memory.shrink(bytes.length);
        return copy;
    }

    public static TooLargeException tooLarge() {
        return new TooLargeException(
                "Cannot take a body that expands past firn.limits.decoded-size: send smaller batches, or raise that limit");
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        long needed = size + length;
        if (needed > limitBytes) {
            throw tooLarge();
        }
        if (needed > held.length && needed <= HELD_UNCOUNTED_BYTES) {
            held = resized(held, (int) Math.min(HELD_UNCOUNTED_BYTES, Math.max(needed, 2L * held.length)), memory);
        }
        if (needed <= held.length) {
            System.arraycopy(bytes, offset, held, (int) size, length);
        }
        size = needed;
    }
}
