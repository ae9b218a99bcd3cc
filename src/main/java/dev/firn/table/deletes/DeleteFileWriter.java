package dev.firn.table.deletes;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.TableMetadata;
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
        List<DeleteFile> files = new ArrayList<>();
        positions.forEach((file, deleted) -> {
            try (PositionWriter writer = new PositionWriter(table.properties(), locations, io)) {
                byte[] path = file.location().getBytes(UTF_8);
                deleted.forEach(position -> writer.add(path, position));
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
}
