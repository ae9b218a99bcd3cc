package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.SelectedRows;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.Reservation;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.types.Types;

/**
 * Splits batches by partition, and writes them as a table's data files.
 *
 * <p>Batches are only read, so they may be written again. A call holds one file open at a time, however many
 * partitions it meets, and several threads may call at once.
 *
 */
public final class PartitionedBatchWriter {
    private static final int ENTRY_BYTES = 1200;
    private static final int ENTRY_BYTES_A_COLUMN = 150;
    // A run of rows in one partition is three ints, in an array that doubles and is then held twice for a moment.
    private static final int RUN_BYTES = 32;

    private final PartitionSpec spec;
    private final WriteSettings settings;
    private final LocationProvider locations;
    private final FileIO io;

    /**
     * Prepares to write for one table.
     *
     * @param spec the table's current one; its source columns are found in each batch's schema by field id
     * @throws IllegalArgumentException if a {@code write.*} property has a value that cannot be used
     */
    public PartitionedBatchWriter(
            PartitionSpec spec, Map<String, String> tableProperties, LocationProvider locations, FileIO io) {
        this.spec = spec;
        this.settings = WriteSettings.of(tableProperties);
        this.locations = locations;
        this.io = io;
    }

    /**
     * Writes all rows of the batches. Batches of one schema share files, and keep their order within a partition.
     *
     * @throws UncheckedIOException if a file cannot be written; the caller discards all files of this call
     */
    public List<DataFile> write(List<ColumnBatch> batches) {
        return writeSelected(batches.stream().map(SelectedRows::all).toList());
    }

    /** The same for some rows of each batch. The others need not be whole. */
    public List<DataFile> writeSelected(List<SelectedRows> batches) {
        List<DataFile> files = new ArrayList<>();
        // A builder converts the partition type to Avro, which is too slow to repeat for each file.
        DataFiles.Builder entry = DataFiles.builder(spec);
        for (List<SelectedRows> group : bySchema(batches)) {
            Schema schema = group.get(0).batch().schema();
            FileLayout layout = FileLayout.of(schema, settings.metricsProperties());
            List<StructVector> roots =
                    group.stream().map(rows -> rows.batch().root()).toList();
            RowGroupSplitter rowGroups = new RowGroupSplitter(layout, roots, settings);
            int maxRowGroups = settings.maxRowGroups(schema);
            new Partitioner(spec, schema).split(group).forEach((partition, rows) -> {
                try (RollingFileWriter writer = new RollingFileWriter(
                        layout, maxRowGroups, settings, entry.withPartition(partition), locations, io)) {
                    writer.write(rowGroups, rows);
                    files.addAll(writer.finish());
                }
            });
        }
        return files;
    }

    /**
     * Charges for what writing a batch takes beside its vectors: which rows go to each partition, and the partitions'
     * manifest entries, which stay in memory until their commit. A small batch may touch a million partitions.
     */
    public static void reserveEntries(PartitionSpec spec, ColumnBatch batch, Reservation memory) {
        memory.grow(batch.rows() / Byte.SIZE);
        if (spec.isPartitioned()) {
            long entryBytes = entryBytes(batch.schema());
            int runs =
                    new Partitioner(spec, batch.schema()).forEachPartition(batch.root(), () -> memory.grow(entryBytes));
            memory.grow((long) RUN_BYTES * runs);
        }
    }

    /** The memory that the manifest entry of one file takes. */
    public static long entryBytes(Schema schema) {
        int columns = Math.min(schema.idToName().size(), TableProperties.METRICS_MAX_INFERRED_COLUMN_DEFAULTS_DEFAULT);
        return ENTRY_BYTES + (long) ENTRY_BYTES_A_COLUMN * columns;
    }

    private static Collection<List<SelectedRows>> bySchema(List<SelectedRows> batches) {
        Map<Types.StructType, List<SelectedRows>> groups = new LinkedHashMap<>();
        // Hashing a schema visits all of its fields, so it is done once for each instance.
        IdentityHashMap<Schema, List<SelectedRows>> known = new IdentityHashMap<>();
        for (SelectedRows selected : batches) {
            if (!selected.rows().isEmpty()) {
                known.computeIfAbsent(
                                selected.batch().schema(),
                                schema -> groups.computeIfAbsent(schema.asStruct(), type -> new ArrayList<>()))
                        .add(selected);
            }
        }
        return groups.values();
    }
}
