package dev.firn.maintenance;

import dev.firn.vector.ReservedBatch;

/** Takes the rows of a rewrite, batch by batch. */
interface BatchSink extends AutoCloseable {
    /** How large the next batch should be at most. */
    long roomBytes();

    /** Takes the batch over, and closes it sooner or later. */
    void add(ReservedBatch batch);

    /** Writes out what it holds, and so frees its memory. */
    void flush();

    /** Frees its memory without writing. */
    @Override
    void close();
}
