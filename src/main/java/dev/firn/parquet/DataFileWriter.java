package dev.firn.parquet;

import dev.firn.batch.ColumnBatch;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/** Writes batches as a table's Parquet data files. */
public final class DataFileWriter {
    public DataFileWriter(
            PartitionSpec spec, Map<String, String> tableProperties, LocationProvider locations, FileIO io) {}

    /** Writes all rows of the batches, keeping their order within a partition. */
    public List<DataFile> write(List<ColumnBatch> batches) {
        throw new UnsupportedOperationException("Cannot write data files yet");
    }
}
