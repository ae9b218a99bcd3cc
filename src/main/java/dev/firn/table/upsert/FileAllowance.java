package dev.firn.table.upsert;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.exceptions.CommitFailedException;

/** How many files the indexes of all upsert tables together may list on the heap. Thread-safe. */
final class FileAllowance {
    /** About what one listed file takes of the heap. */
    static final int FILE_BYTES = 1000;

    private final long most;
    private final BooleanSupplier reclaim;
    private final AtomicLong taken = new AtomicLong();

    /** When none is left, {@code reclaim} releases some, or returns false. */
    FileAllowance(long heapBytes, BooleanSupplier reclaim) {
        this.most = heapBytes / FILE_BYTES;
        this.reclaim = reclaim;
    }

    /**
     * Takes room for more of a table's files.
     *
     * @throws CommitFailedException if there is none, and then nothing is taken
     */
    void take(String table, long files) {
        while (taken.addAndGet(files) > most) {
            release(files);
            if (!reclaim.getAsBoolean()) {
                throw new CommitFailedException(
                        "Cannot upsert into %s, as this heap holds the entries of at most %d files, for all upsert tables that commit at once: give Firn a larger heap, or compact the tables into fewer partitions",
                        table, most);
            }
        }
    }

    void release(long files) {
        taken.addAndGet(-files);
    }
}
