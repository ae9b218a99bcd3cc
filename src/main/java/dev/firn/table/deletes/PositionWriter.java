package dev.firn.table.deletes;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.RollingFileWriter;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.scan.PositionDeleteReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;

/**
 * Writes the rows of a position delete file, and begins a further file for every 30 million. It holds one row group at a time,
 * in which the full batches of one data file share a column of paths.
 */
public final class PositionWriter implements AutoCloseable {
    private static final int ROWS_A_BATCH = 1024;
    private static final int BATCHES_A_ROW_GROUP = 512;
    private static final long MAX_PATH_BYTES_A_ROW_GROUP = 8 << 20;

    private final RollingFileWriter writer;
    private final Reservation memory = MemoryBudget.unlimited();
    private final List<ColumnBatch> batches = new ArrayList<>();
    private @Nullable ColumnBatch open;
    private byte[] path = {};
    // A whole batch of that path, once there has been one.
    private @Nullable ColumnVector fullColumn;
    private long pathBytes;

    public PositionWriter(Map<String, String> tableProperties, LocationProvider locations, FileIO io) {
        // Readers match a delete file to its data file by the bounds of the path, so those must be whole.
        Map<String, String> properties = new HashMap<>(Map.of(TableProperties.DEFAULT_WRITE_METRICS_MODE, "full"));
        properties.compute(TableProperties.PARQUET_COMPRESSION, (key, none) -> tableProperties.get(key));
        properties.put(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Integer.toString(Integer.MAX_VALUE));
        this.writer = new RollingFileWriter(
                PositionDeleteReader.SCHEMA,
                WriteSettings.of(properties),
                DataFiles.builder(PartitionSpec.unpartitioned()),
                locations,
                io);
    }

    /** Rows must come in the order of their paths and positions. */
    public void add(byte[] dataFile, long position) {
        if (!Arrays.equals(dataFile, path)) {
            endBatch();
            path = dataFile;
            fullColumn = null;
        }
        if (open == null) {
            open = ColumnBatch.empty(PositionDeleteReader.SCHEMA, memory);
        }
        StructVector root = open.root();
        ((LongVector) root.field(1)).add(root.add(root.size()), position);
        if (root.size() == ROWS_A_BATCH) {
            endBatch();
        }
    }

    /** The files, described as data files. */
    public List<DataFile> finish() {
        endBatch();
        writer.write(batches);
        return writer.finish();
    }

    @Override
    public void close() {
        writer.close();
    }

    private void endBatch() {
        ColumnBatch batch = open;
        if (batch == null) {
            return;
        }
        open = null;
        if (fullColumn != null && batch.rows() == ROWS_A_BATCH) {
            batch.root().replace(0, fullColumn);
        } else {
            for (int row = 0; row < batch.rows(); row++) {
                ((BytesVector) batch.root().field(0)).add(row, path, 0, path.length);
            }
            pathBytes += (long) batch.rows() * path.length;
            fullColumn = batch.rows() == ROWS_A_BATCH ? batch.root().field(0) : null;
        }
        batches.add(batch);
        if (batches.size() == BATCHES_A_ROW_GROUP || pathBytes > MAX_PATH_BYTES_A_ROW_GROUP) {
            writer.write(batches);
            batches.clear();
            pathBytes = 0;
        }
    }
}
