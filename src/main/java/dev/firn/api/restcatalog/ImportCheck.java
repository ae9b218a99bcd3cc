package dev.firn.api.restcatalog;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.text.Excerpts;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import dev.firn.storage.parquet.reader.ParquetFooter;
import dev.firn.table.commit.NameMappings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.parquet.schema.MessageType;
import org.springframework.stereotype.Component;

/**
 * Refuses to import a Parquet file that the table's name mapping would misread. A name stays mapped to the first column
 * that had it, so a new file without field ids would give its values to that column, not to the one that has the name now.
 */
@Component
final class ImportCheck {
    private static final List<String> ENTRY_COLUMNS = List.of("file_path", "file_format");

    private final MemoryBudget budget;

    ImportCheck(MemoryBudget budget) {
        this.budget = budget;
    }

    /** Opens the files of these updates, so {@link EngineFiles} must have accepted them. */
    void check(TableMetadata base, TableMetadata next, List<MetadataUpdate> updates, FileIO io) {
        Set<String> reused = NameMappings.columnsWithReusedNames(next);
        if (reused.isEmpty()) {
            return;
        }
        for (MetadataUpdate update : updates) {
            if (update instanceof MetadataUpdate.AddSnapshot add) {
                // A copy, as a snapshot keeps its list of manifests once it has read it.
                Snapshot snapshot = SnapshotParser.fromJson(SnapshotParser.toJson(add.snapshot()));
                for (ManifestFile manifest : snapshot.dataManifests(io)) {
                    if (manifest.hasAddedFiles() && Objects.equals(manifest.snapshotId(), snapshot.snapshotId())) {
                        checkManifest(manifest, base, next, reused, io);
                    }
                }
            }
        }
    }

    private void checkManifest(
            ManifestFile manifest, TableMetadata base, TableMetadata next, Set<String> reused, FileIO io) {
        try (ManifestReader<DataFile> files = ManifestFiles.read(manifest, io, next.specsById())) {
            for (DataFile file : files.select(ENTRY_COLUMNS)) {
                boolean isNew = !manifest.hasExistingFiles()
                        || Objects.requireNonNullElse(file.fileSequenceNumber(), 0L) > base.lastSequenceNumber();
                if (isNew && file.format() == FileFormat.PARQUET) {
                    checkFile(file.location(), reused, io);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + manifest.path(), e);
        }
    }

    private void checkFile(String location, Set<String> reused, FileIO io) {
        MessageType stored;
        try (Reservation memory = budget.reserve()) {
            stored = ParquetFooter.read(io.newInputFile(location), memory).schema();
        } catch (InvalidParquetException e) {
            throw new InvalidRequestException(
                    "Cannot add %s, as %s".formatted(Excerpts.of(location), e.getMessage()), e);
        }
        for (String column : reused) {
            if (stored.containsField(column) && !ParquetSchemaUtil.hasIds(stored)) {
                throw new InvalidRequestException(
                        ("Cannot import %s, which has no field ids: the name mapping gives the name %s, or one within it, to an earlier"
                                        + " column. Insert the file's rows with the engine, or post the file to the table's /records")
                                .formatted(Excerpts.of(location), column));
            }
        }
    }
}
