package dev.firn.maintenance.rewrite;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.storage.parquet.RollingFileWriter;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.storage.parquet.reader.ParquetReader;
import dev.firn.table.scan.RowKeys;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;

/**
 * Sorted rows that are spilled to temporary Parquet files, one small batch in each. It is written once, and then read
 * once. A file is loaded only when its first row is wanted, so a large row is in memory only while it is passed on.
 */
final class SortedRun implements BatchSink {
    private static final WriteSettings SETTINGS =
            WriteSettings.of(Map.of(TableProperties.DEFAULT_WRITE_METRICS_MODE, "none"));

    /** Where runs are kept, and how their rows are read and compared. */
    record Store(
            Schema schema,
            RowKeys keys,
            ParquetReader reader,
            LocationProvider locations,
            FileIO io,
            RewriteMemory memory) {}

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Spilled(String location, long bytes, byte[] firstKey) {}

    private final Store store;
    private final Deque<Spilled> unread = new ArrayDeque<>();
    private final Deque<ReservedBatch> loaded = new ArrayDeque<>();
    private int row;
    private byte @Nullable [] key;

    SortedRun(Store store) {
        this.store = store;
    }

    /** A writer of temporary files. */
    static RollingFileWriter newWriter(Schema schema, LocationProvider locations, FileIO io) {
        return new RollingFileWriter(schema, SETTINGS, DataFiles.builder(PartitionSpec.unpartitioned()), locations, io);
    }

    @Override
    public long roomBytes() {
        return store.memory().shareBytes();
    }

    @Override
    public void add(ReservedBatch batch) {
        try (batch;
                RollingFileWriter writer = newWriter(store.schema(), store.locations(), store.io())) {
            writer.write(List.of(batch.batch()));
            DataFile file = writer.finish().get(0);
            unread.add(new Spilled(
                    file.location(), file.fileSizeInBytes(), store.keys().keyOf(batch.batch(), 0, 0)));
        }
    }

    @Override
    public void flush() {}

    boolean hasNext() {
        return !loaded.isEmpty() || !unread.isEmpty();
    }

    /** The key of the next row. */
    byte[] key() {
        if (key == null) {
            key = loaded.isEmpty()
                    ? unread.getFirst().firstKey()
                    : store.keys().keyOf(loaded.getFirst().batch(), row, 0);
        }
        return key;
    }

    /** Hands the next row on. {@code free} is called if there is no memory to load it. */
    void moveNext(RowGatherer target, Runnable free) {
        if (loaded.isEmpty()) {
            Spilled file = unread.removeFirst();
            store.memory().retrying(free, () -> load(file));
            store.io().deleteFile(file.location());
        }
        target.add(loaded.getFirst(), row);
        key = null;
        if (++row == loaded.getFirst().rows()) {
            loaded.removeFirst().close();
            row = 0;
        }
    }

    @Override
    public void close() {
        loaded.forEach(ReservedBatch::close);
        loaded.clear();
    }

    private boolean load(Spilled spilled) {
        try (ParquetReader.OpenFile file =
                store.reader().open(store.io().newInputFile(spilled.location(), spilled.bytes()), Map.of())) {
            for (long at = 0; at < file.rows(); at += loaded.getLast().rows()) {
                loaded.add(file.read(at, file.rows(), roomBytes()));
            }
            return true;
        } catch (BudgetFullException e) {
            close();
            throw e;
        }
    }
}
