package dev.firn.api.inspect;

import dev.firn.ingest.journal.Journal;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.table.catalog.TableCatalog;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ResponseStatusException;

/**
 * Sets a table to one of its own metadata files. It is one swap of the catalog's pointer, so a commit that is under way loses,
 * and every replica sees the change when it next asks the catalog. What waits in the journal is committed afterwards.
 */
@Component
public final class TableRestorer {
    private static final Logger LOG = LoggerFactory.getLogger(TableRestorer.class);
    private static final int ATTEMPTS = 10;

    /**
     * The outcome of a restore.
     *
     * @param metadataLocation what the catalog names now: the chosen file, or a new one that was made from it
     * @param replaced what it named before
     * @param lostSideFiles side files that no longer exist, and that the table now does without
     */
    public record Restored(
            String table,
            String metadataLocation,
            String replaced,
            @Nullable String snapshotId,
            List<String> lostSideFiles) {}

    private final TableCatalog catalog;
    private final Journal journal;

    public TableRestorer(TableCatalog catalog, Journal journal) {
        this.catalog = catalog;
        this.journal = journal;
    }

    /**
     * Reads nothing at the location unless that is in the table's metadata folder.
     *
     * @throws ResponseStatusException if it is not a metadata file of this table
     * @throws ValidationException if the table could not be read from it
     */
    public Restored restore(TableName name, String location) {
        TableCatalog.Pointer pointer = pointer(name);
        MetadataFolder folder = MetadataFolder.of(pointer.metadataLocation(), pointer.io());
        if (folder.number(location).isEmpty()) {
            throw invalid("give a metadata file that lies directly in " + folder.path());
        }
        TableMetadata chosen = folder.read(location)
                .orElseThrow(() -> invalid(location + " is missing or damaged. Verify names an intact one"));
        requireSameTable(name, chosen, folder.read(pointer.metadataLocation()), folder);
        ValidationException.check(
                SnapshotCheck.hasIntactSnapshot(chosen, pointer.io(), new MemoryBudget(OfHeap.VERIFICATION.bytes())),
                "Cannot restore %s to %s, as files of its current snapshot are missing or damaged: choose the one that verify names",
                name,
                location);
        for (int attempt = 1; ; attempt++) {
            try {
                return swap(name, chosen, folder);
            } catch (CommitFailedException e) {
                if (attempt == ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    private Restored swap(TableName name, TableMetadata chosen, MetadataFolder folder) {
        String from = pointer(name).metadataLocation();
        Optional<TableMetadata> current = folder.read(from);
        requireSameTable(name, chosen, current, folder);
        ValidationException.check(
                current.filter(table -> table.lastColumnId() > chosen.lastColumnId()
                                && journal.status(name, table).records() > 0)
                        .isEmpty(),
                "Cannot restore %s while records wait in the journal that may have columns which that file lacks: flush the table first",
                name);
        RestoredMetadata restored = RestoredMetadata.of(chosen, current, folder.io());
        String to = chosen.metadataFileLocation();
        long highest = Math.max(
                folder.number(from).orElse(0L),
                folder.newest(number -> true).stream()
                        .mapToLong(MetadataFolder.Version::number)
                        .max()
                        .orElse(0));
        // After a step back, the table goes on from a number above all others. Otherwise the files that it has left
        // behind
        // would seem the newest, and a swap that was sent long ago could find its base again.
        boolean isNewFile =
                !restored.metadata().changes().isEmpty() || folder.number(to).orElseThrow() < highest;
        if (isNewFile) {
            String extension = TableMetadataParser.getFileExtension(TableMetadataParser.Codec.fromFileName(to));
            to = String.format(Locale.ROOT, "%s%05d-%s%s", folder.path(), highest + 1, UUID.randomUUID(), extension);
            TableMetadataParser.overwrite(restored.metadata(), folder.io().newOutputFile(to));
        }
        try {
            catalog.repoint(name, from, to);
        } catch (RuntimeException e) {
            if (isNewFile && !(e instanceof CommitStateUnknownException)) {
                folder.io().deleteFile(to);
            }
            throw e;
        }
        LOG.warn("{} was restored to {}, from {}", name, chosen.metadataFileLocation(), from);
        Snapshot snapshot = chosen.currentSnapshot();
        return new Restored(
                name.toString(),
                to,
                from,
                snapshot == null ? null : Long.toString(snapshot.snapshotId()),
                restored.lostSideFiles());
    }

    private static void requireSameTable(
            TableName name, TableMetadata chosen, Optional<TableMetadata> current, MetadataFolder folder) {
        String uuid = current.map(table -> String.valueOf(table.uuid()))
                .or(folder::soleUuid)
                .orElseThrow(() -> new ValidationException(
                        "Cannot tell which files in %s are those of %s, as several tables have used that folder: move the others' away",
                        folder.path(), name));
        // A file that was brought from a copy of the table has its UUID, and would make it write to that copy.
        boolean isHere = folder.path().startsWith(chosen.location() + "/")
                || folder.path()
                        .equals(chosen.property(TableProperties.WRITE_METADATA_LOCATION, "")
                                .replaceFirst("/*$", "/"))
                || current.filter(table -> table.location().equals(chosen.location()))
                        .isPresent();
        if (!isHere || !uuid.equals(String.valueOf(chosen.uuid()))) {
            throw invalid("%s is not a file of %s, but of another table or a copy"
                    .formatted(chosen.metadataFileLocation(), name));
        }
    }

    private TableCatalog.Pointer pointer(TableName name) {
        return catalog.pointer(name)
                .orElseThrow(() -> new NoSuchTableException("Cannot find table %s: check the name", name));
    }

    private static ResponseStatusException invalid(String hint) {
        return new ResponseStatusException(HttpStatus.BAD_REQUEST, "Invalid metadata: " + hint);
    }
}
