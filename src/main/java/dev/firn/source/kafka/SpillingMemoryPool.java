package dev.firn.source.kafka;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import org.apache.kafka.common.memory.MemoryPool;

/**
 * Gives a consumer the buffers for the brokers' responses. A broker sends at least one whole batch, however large that is and
 * whatever {@code fetch.max.bytes} says. So a large response goes into a mapped temporary file, and not into the heap.
 */
final class SpillingMemoryPool implements MemoryPool {
    private static final long SPILLED_BYTES_PER_COLLECTION = 1L << 30;

    private final long maxHeapBytes;
    private long spilledSinceCollection;

    SpillingMemoryPool(long maxHeapBytes) {
        this.maxHeapBytes = maxHeapBytes;
    }

    /** After an exception, the consumer closes that connection and tries again. */
    @Override
    public ByteBuffer tryAllocate(int bytes) {
        if (bytes <= maxHeapBytes) {
            return ByteBuffer.allocate(bytes);
        }
        // A consumer never releases a buffer, so a file takes its space until the garbage collector unmaps it.
        spilledSinceCollection += bytes;
        if (spilledSinceCollection > SPILLED_BYTES_PER_COLLECTION) {
            spilledSinceCollection = bytes;
            System.gc();
        }
        try (FileChannel file =
                FileChannel.open(Files.createTempFile("firn-fetch-", null), READ, WRITE, DELETE_ON_CLOSE)) {
            return file.map(FileChannel.MapMode.READ_WRITE, 0, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot keep a response of %d bytes in a file: make room in java.io.tmpdir".formatted(bytes), e);
        }
    }

    @Override
    public void release(ByteBuffer buffer) {}

    @Override
    public long size() {
        return Long.MAX_VALUE;
    }

    @Override
    public long availableMemory() {
        return Long.MAX_VALUE;
    }

    @Override
    public boolean isOutOfMemory() {
        return false;
    }
}
