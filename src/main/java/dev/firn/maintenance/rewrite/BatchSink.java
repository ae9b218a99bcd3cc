package dev.firn.maintenance.rewrite;

import dev.firn.model.vector.ReservedBatch;
import java.util.function.UnaryOperator;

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

    /** Passes each batch through a function on its way to the sink. */
    static BatchSink mapping(BatchSink sink, UnaryOperator<ReservedBatch> function) {
        return new BatchSink() {
            @Override
            public long roomBytes() {
                return sink.roomBytes();
            }

            @Override
            public void add(ReservedBatch batch) {
                ReservedBatch mapped;
                try {
                    mapped = function.apply(batch);
                } catch (RuntimeException e) {
                    batch.close();
                    throw e;
                }
                sink.add(mapped);
            }

            @Override
            public void flush() {
                sink.flush();
            }

            @Override
            public void close() {
                sink.close();
            }
        };
    }
}
