package dev.firn.maintenance.rewrite;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.reader.ParquetReader;
import dev.firn.table.scan.RowKeys;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/** Sorts any number of rows in bounded memory. Rows with equal keys keep their order. */
final class ExternalSorter implements BatchSink {
    /** Values that agree in this many bytes count as equal. */
    private static final int MAX_KEY_VALUE_BYTES = 1024;

    private static final int KEY_OVERHEAD_BYTES = 32;
    private static final int MERGED_AT_ONCE = 8;
    // Batches are this small so that one from each run of a merge fits in the rewrite's share of memory.
    private static final int BATCHES_IN_SHARE = 2 * MERGED_AT_ONCE;

    private final SortedRun.Store store;
    private final RewriteMemory memory;
    private final List<ReservedBatch> held = new ArrayList<>();
    // Each key ends in the index of its row's batch and the row's index in that, which also keeps the sort stable.
    private final List<byte[]> keys = new ArrayList<>();
    private final Reservation keyMemory;
    private long heldBytes;
    private List<SortedRun> runs = new ArrayList<>();

    /** Spills to these locations through this FileIO, whose files the caller discards afterwards. */
    ExternalSorter(Schema schema, SortOrder order, LocationProvider locations, FileIO spillIo, RewriteMemory memory) {
        this.store = new SortedRun.Store(
                schema,
                RowKeys.of(schema, order, MAX_KEY_VALUE_BYTES),
                new ParquetReader(schema, null, memory.budget()),
                locations,
                spillIo,
                memory);
        this.memory = memory;
        this.keyMemory = memory.budget().reserve();
    }

    @Override
    public long roomBytes() {
        return Math.min(memory.shareBytes() / 2, memory.shareBytes() - heldBytes - keyMemory.bytes());
    }

    @Override
    public void add(ReservedBatch batch) {
        held.add(batch);
        heldBytes += batch.bytes();
        for (int row = 0; row < batch.rows(); row++) {
            byte[] key = store.keys().keyOf(batch.batch(), row, Long.BYTES);
            memory.retrying(this::spillKeyed, () -> charge(key));
            ByteBuffer.wrap(key)
                    .putInt(key.length - Long.BYTES, held.size() - 1)
                    .putInt(key.length - Integer.BYTES, row);
            keys.add(key);
            if (keyMemory.bytes() > memory.shareBytes() / 2) {
                spillKeyed();
            }
        }
        if (roomBytes() < memory.shareBytes() / 4) {
            flush();
        }
    }

    @Override
    public void flush() {
        spillKeyed();
        release();
    }

    /** Gives the sink all rows in order. */
    void finish(BatchSink sink) {
        if (runs.isEmpty()) {
            sortInto(sink);
            release();
        } else {
            flush();
            while (runs.size() > MERGED_AT_ONCE) {
                List<SortedRun> longer = new ArrayList<>();
                for (int from = 0; from < runs.size(); from += MERGED_AT_ONCE) {
                    longer.add(new SortedRun(store));
                    merge(
                            runs.subList(from, Math.min(runs.size(), from + MERGED_AT_ONCE)),
                            longer.get(longer.size() - 1));
                }
                runs = longer;
            }
            merge(runs, sink);
        }
    }

    /** Whether no key of the rows so far was truncated. */
    boolean isExact() {
        return !store.keys().hasTruncated();
    }

    @Override
    public void close() {
        release();
        runs.forEach(SortedRun::close);
    }

    private boolean charge(byte[] key) {
        keyMemory.grow((long) KEY_OVERHEAD_BYTES + key.length);
        return true;
    }

    /** Writes the rows that have keys so far as a run. */
    private void spillKeyed() {
        if (!keys.isEmpty()) {
            runs.add(new SortedRun(store));
            sortInto(runs.get(runs.size() - 1));
        }
    }

    private void sortInto(BatchSink sink) {
        keys.sort(Arrays::compareUnsigned);
        try (RowGatherer rows = gatherer(sink)) {
            for (byte[] key : keys) {
                ByteBuffer place = ByteBuffer.wrap(key, key.length - Long.BYTES, Long.BYTES);
                rows.add(held.get(place.getInt()), place.getInt());
            }
            rows.flush();
        }
        keys.clear();
        keyMemory.close();
    }

    private void merge(List<SortedRun> some, BatchSink sink) {
        PriorityQueue<Integer> next = new PriorityQueue<>(
                Comparator.<Integer, byte[]>comparing(run -> some.get(run).key(), Arrays::compareUnsigned)
                        .thenComparing(Comparator.naturalOrder()));
        IntStream.range(0, some.size()).forEach(next::add);
        try (RowGatherer rows = gatherer(sink)) {
            while (!next.isEmpty()) {
                int run = next.remove();
                some.get(run).moveNext(rows, sink::flush);
                if (some.get(run).hasNext()) {
                    next.add(run);
                }
            }
            rows.flush();
        }
    }

    private RowGatherer gatherer(BatchSink sink) {
        return new RowGatherer(store.schema(), memory, memory.shareBytes() / BATCHES_IN_SHARE, sink);
    }

    private void release() {
        held.forEach(ReservedBatch::close);
        held.clear();
        heldBytes = 0;
        keys.clear();
        keyMemory.close();
    }
}
