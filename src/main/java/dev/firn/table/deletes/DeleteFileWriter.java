package dev.firn.table.deletes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.RollingFileWriter;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.scan.PositionDeleteReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.LongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.DVFileWriter;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/**
 * Writes deletes that each name one data file, which is the kind that every engine reads. The caller syncs the files,
 * or discards them.
 */
public final class DeleteFileWriter {
    private static final int FIRST_VERSION_WITH_VECTORS = 3;
    private static final int ROWS_A_BATCH = 1024;
    private static final int BATCHES_A_ROW_GROUP = 512;

    private final TableMetadata table;
    private final LocationProvider locations;
    private final FileIO io;

    public DeleteFileWriter(TableMetadata table, LocationProvider locations, FileIO io) {
        this.table = table;
        this.locations = locations;
        this.io = io;
    }

    /**
     * From version 3 on, a data file has one deletion vector, which each new one replaces. Before, its delete files add
     * up.
     */
    public static boolean usesVectors(int formatVersion) {
        return formatVersion >= FIRST_VERSION_WITH_VECTORS;
    }

    /**
     * Writes exactly these positions. Each data file that has any gets a Puffin file with its vector, or in version 2 a
     * Parquet file, and a further one for every 30 million positions.
     */
    public List<DeleteFile> write(Map<DataFile, PositionDeleteIndex> positions) {
        return usesVectors(table.formatVersion()) ? writeVectors(positions) : writeFiles(positions);
    }

    /**
     * Each vector gets a file of its own, as Iceberg Java's expiry deletes a shared file once any vector in it is
     * replaced.
     */
    private List<DeleteFile> writeVectors(Map<DataFile, PositionDeleteIndex> positions) {
        return positions.entrySet().stream()
                .filter(deleted -> deleted.getValue().isNotEmpty())
                .flatMap(deleted -> writeVector(deleted.getKey(), deleted.getValue()).stream())
                .toList();
    }

    private List<DeleteFile> writeVector(DataFile file, PositionDeleteIndex deleted) {
        String location = locations.newDataLocation(UUID.randomUUID() + "-deletes.puffin");
        DVFileWriter writer = new BaseDVFileWriter(() -> io.newOutputFile(location), path -> null);
        try (writer) {
            writer.delete(file.location(), deleted, table.spec(file.specId()), file.partition());
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write %s: %s".formatted(location, e.getMessage()), e);
        }
        return writer.result().deleteFiles();
    }

    private List<DeleteFile> writeFiles(Map<DataFile, PositionDeleteIndex> positions) {
        // Readers match a delete file to its data file by the bounds of the path, so those must be whole.
        Map<String, String> properties = new HashMap<>(Map.of(TableProperties.DEFAULT_WRITE_METRICS_MODE, "full"));
        properties.compute(
                TableProperties.PARQUET_COMPRESSION,
                (key, none) -> table.properties().get(key));
        properties.put(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Integer.toString(Integer.MAX_VALUE));
        WriteSettings settings = WriteSettings.of(properties);

        List<DeleteFile> files = new ArrayList<>();
        positions.forEach((file, deleted) -> {
            try (RollingFileWriter writer = new RollingFileWriter(
                    PositionDeleteReader.SCHEMA,
                    settings,
                    DataFiles.builder(PartitionSpec.unpartitioned()),
                    locations,
                    io)) {
                RowGroups rows = new RowGroups(file.location(), writer);
                deleted.forEach(rows);
                rows.flush();
                writer.finish().forEach(written -> files.add(entry(written, file)));
            }
        });
        return files;
    }

    private DeleteFile entry(DataFile written, DataFile target) {
        return FileMetadata.deleteFileBuilder(table.spec(target.specId()))
                .ofPositionDeletes()
                .withFormat(FileFormat.PARQUET)
                .withPath(written.location())
                .withFileSizeInBytes(written.fileSizeInBytes())
                .withPartition(target.partition())
                .withReferencedDataFile(target.location())
                .withMetrics(new Metrics(
                        written.recordCount(), null, null, null, null, written.lowerBounds(), written.upperBounds()))
                .build();
    }

    /** Holds one row group of positions at a time. Its full batches share one column of paths. */
    private static final class RowGroups implements LongConsumer {
        private final byte[] path;
        private final RollingFileWriter writer;
        private final Reservation memory = MemoryBudget.unlimited();
        private final List<ColumnBatch> batches = new ArrayList<>();

        RowGroups(String path, RollingFileWriter writer) {
            this.path = path.getBytes(UTF_8);
            this.writer = writer;
        }

        @Override
        public void accept(long position) {
            if (batches.isEmpty() || last().rows() == ROWS_A_BATCH) {
                if (batches.size() == BATCHES_A_ROW_GROUP) {
                    flush();
                }
                batches.add(ColumnBatch.empty(PositionDeleteReader.SCHEMA, memory));
            }
            StructVector root = last().root();
            ((LongVector) root.field(1)).add(root.add(root.size()), position);
        }

        void flush() {
            for (ColumnBatch batch : batches) {
                if (batch.rows() == batches.get(0).root().field(0).size()) {
                    batch.root().replace(0, batches.get(0).root().field(0));
                } else {
                    for (int row = 0; row < batch.rows(); row++) {
                        ((BytesVector) batch.root().field(0)).add(row, path, 0, path.length);
                    }
                }
            }
            writer.write(batches);
            batches.clear();
        }

        private ColumnBatch last() {
            return batches.get(batches.size() - 1);
        }
    }
}
