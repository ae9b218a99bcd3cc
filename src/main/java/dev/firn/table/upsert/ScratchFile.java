package dev.firn.table.upsert;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Pages of memory outside the heap, mapped from one file that is gone when the process ends. Java 17 cannot unmap a file,
 * so pages are reused and the file never shrinks. Thread-safe.
 */
final class ScratchFile implements AutoCloseable {
    static final int PAGE_SHIFT = 13;
    static final int PAGE_LONGS = 1 << PAGE_SHIFT;
    static final int PAGE_BYTES = PAGE_LONGS * Long.BYTES;

    private static final int MIN_GROWTH_PAGES = 16;
    private static final int MAX_GROWTH_PAGES = 4096;
    private static final int GROWTH_PARTS = 16;

    private final UpsertSettings settings;
    private final BooleanSupplier reclaim;
    private final Deque<LongBuffer> free = new ArrayDeque<>();
    private @Nullable FileChannel channel;
    private long pages;

    /** When no page is left, {@code reclaim} frees some, or returns false. */
    ScratchFile(UpsertSettings settings, BooleanSupplier reclaim) {
        this.settings = settings;
        this.reclaim = reclaim;
    }

    /** A page with any content. */
    LongBuffer allocate() {
        while (true) {
            try {
                return takePage();
            } catch (IOException e) {
                if (!reclaim.getAsBoolean()) {
                    throw new UncheckedIOException(
                            "Cannot grow the key index in %s: raise firn.upsert.index-size, or give firn.upsert.index-directory a writable volume with more room"
                                    .formatted(settings.directory()),
                            e);
                }
            }
        }
    }

    synchronized void release(LongBuffer page) {
        free.push(page);
    }

    synchronized long sizeBytes() {
        return pages * PAGE_BYTES;
    }

    @Override
    public synchronized void close() throws IOException {
        if (channel != null) {
            channel.close();
        }
    }

    private synchronized LongBuffer takePage() throws IOException {
        if (free.isEmpty()) {
            grow();
        }
        return free.pop();
    }

    private void grow() throws IOException {
        long more = Math.min(
                settings.indexSize().toBytes() / PAGE_BYTES - pages,
                Math.min(MAX_GROWTH_PAGES, Math.max(MIN_GROWTH_PAGES, pages / GROWTH_PARTS)));
        if (more == 0) {
            throw new IOException("It has reached " + sizeBytes() + " bytes");
        }
        // An interrupted thread closes the channel, and leaves its mappings valid.
        if (channel == null || !channel.isOpen()) {
            channel = FileChannel.open(
                    Files.createTempFile(Files.createDirectories(settings.directory()), "firn-index-", null),
                    StandardOpenOption.READ,
                    StandardOpenOption.WRITE,
                    StandardOpenOption.DELETE_ON_CLOSE);
        }
        // The new part is filled first. On a full disk, a write fails with an exception, whereas storing to an
        // unallocated part of a mapped file would raise a signal.
        ByteBuffer zeros = ByteBuffer.allocate(PAGE_BYTES);
        long end = sizeBytes() + more * PAGE_BYTES;
        for (long at = sizeBytes(); at < end; ) {
            at += channel.write(zeros.clear().limit((int) Math.min(PAGE_BYTES, end - at)), at);
        }
        LongBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, sizeBytes(), more * PAGE_BYTES)
                .order(ByteOrder.nativeOrder())
                .asLongBuffer();
        for (int page = 0; page < more; page++) {
            free.add(mapped.slice(page * PAGE_LONGS, PAGE_LONGS));
        }
        pages += more;
    }
}
