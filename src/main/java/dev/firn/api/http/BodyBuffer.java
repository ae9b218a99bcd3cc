package dev.firn.api.http;

import dev.firn.record.format.BodyBytes;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.Pool;
import dev.firn.runtime.memory.Reservation;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.LongConsumer;

/**
 * Collects a request body in chunks, and charges each to the memory budget just before its first byte is read. So the
 * memory that it holds depends on what has arrived, and not on the length that the client has promised.
 */
final class BodyBuffer {
    private static final int MIN_CHUNK_BYTES = 16 << 10;
    // Less than half of G1's smallest region, so that G1 never allocates a chunk as a costly "humongous" object.
    private static final int MAX_CHUNK_BYTES = 256 << 10;

    // Full-sized chunks that have been copied into a body. Used again, they need no zeroing and are still in cache.
    private static final Pool<byte[]> CHUNKS = new Pool<>(OfHeap.IDLE_BODY_CHUNKS.bytes(), chunk -> chunk.length);

    private final long contentLength;
    private final LongConsumer sizeCheck;
    private final IntFunction<byte[]> arrays;
    private final Reservation memory;
    private final List<byte[]> chunks = new ArrayList<>();
    private byte[] last = {};
    private int lastUsed;
    private long size;

    /**
     * Makes an empty buffer.
     *
     * @param contentLength -1 if unknown
     * @param sizeCheck throws if a body of this size is too large
     * @param arrays gives an array of at least a length, for the whole body
     * @param memory is for this body alone
     */
    BodyBuffer(long contentLength, LongConsumer sizeCheck, IntFunction<byte[]> arrays, Reservation memory) {
        this.contentLength = contentLength;
        this.sizeCheck = sizeCheck;
        this.arrays = arrays;
        this.memory = memory;
    }

    /** Reads once, and returns what {@link InputStream#read(byte[])} did. The body must not have ended. */
    int readFrom(InputStream in) throws IOException {
        if (lastUsed == last.length) {
            sizeCheck.accept(Math.max(size, contentLength));
            long length = Math.min(Math.max(MIN_CHUNK_BYTES, size), MAX_CHUNK_BYTES);
            length = contentLength < 0 ? length : Math.min(length, contentLength - size);
            memory.grow(length);
            last = length == MAX_CHUNK_BYTES
                    ? CHUNKS.take(length, length, () -> new byte[MAX_CHUNK_BYTES])
                    : new byte[(int) length];
            lastUsed = 0;
            chunks.add(last);
        }
        int read = in.read(last, lastUsed, last.length - lastUsed);
        lastUsed += Math.max(0, read);
        size += Math.max(0, read);
        return read;
    }

    /** Returns the whole body in one array and drops the chunks. The reservation is then charged only for the body. */
    BodyBytes take() {
        sizeCheck.accept(size);
        byte[] body = last;
        if (size != lastUsed || lastUsed != last.length) {
            memory.grow(size);
            body = arrays.apply((int) size);
            int at = 0;
            for (byte[] chunk : chunks) {
                int length = Math.min(chunk.length, (int) size - at);
                System.arraycopy(chunk, 0, body, at, length);
                at += length;
                if (chunk.length == MAX_CHUNK_BYTES) {
                    CHUNKS.give(chunk);
                }
            }
        }
        keepCharged(size);
        return new BodyBytes(body, (int) size);
    }

    /** Drops what was read. */
    void clear() {
        keepCharged(0);
    }

    private void keepCharged(long bytes) {
        chunks.clear();
        last = new byte[0];
        memory.shrinkTo(bytes);
    }
}
