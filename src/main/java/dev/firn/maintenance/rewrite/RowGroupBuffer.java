package dev.firn.maintenance.rewrite;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.storage.parquet.RollingFileWriter;
import java.util.ArrayList;
import java.util.List;

/** Gathers batches into row groups of a bounded size in memory. */
final class RowGroupBuffer implements BatchSink {
    private final RollingFileWriter writer;
    private final long maxBytes;
    private final List<ReservedBatch> held = new ArrayList<>();
    private long heldBytes;

    RowGroupBuffer(RollingFileWriter writer, long maxBytes) {
        this.writer = writer;
        this.maxBytes = maxBytes;
    }

    @Override
    public long roomBytes() {
        return maxBytes - heldBytes;
    }

    @Override
    public void add(ReservedBatch batch) {
        held.add(batch);
        heldBytes += batch.bytes();
        if (roomBytes() < maxBytes / 4) {
            flush();
        }
    }

    @Override
    public void flush() {
        writer.write(held.stream().map(ReservedBatch::batch).toList());
        close();
    }

    @Override
    public void close() {
        held.forEach(ReservedBatch::close);
        held.clear();
        heldBytes = 0;
    }
}
