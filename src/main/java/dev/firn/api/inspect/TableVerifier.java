package dev.firn.api.inspect;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.StateProperties;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Component;

/** Checks tables from the store itself, past every cache, and changes nothing. */
@Component
public final class TableVerifier {
    private static final int ATTEMPTS = 3;

    private final TableCatalog store;
    private final long maxBytes;

    @Autowired
    public TableVerifier(TableCatalog store) {
        this(store, OfHeap.VERIFICATION.bytes());
    }

    TableVerifier(TableCatalog store, long maxBytes) {
        this.store = store;
        this.maxBytes = maxBytes;
    }

    /**
     * Checks that each file of the current snapshot exists, with its recorded length and a readable footer or block
     * structure, and that each side file which the table's state names is whole.
     *
     * @throws java.io.UncheckedIOException if the store fails, which says nothing about the table
     * @throws NoSuchTableException if there is no such table
     */
    public Verification verify(TableName name) {
        TableCatalog.Pointer pointer = pointer(name);
        for (int attempt = 1; ; attempt++) {
            Verification found = verify(name, pointer);
            if (found.intact() && found.recovery() == null) {
                return found;
            }
            // If the table has moved on during the check, files may rightly be gone, and later metadata is no news.
            TableCatalog.Pointer now = pointer(name);
            if (now.metadataLocation().equals(pointer.metadataLocation())) {
                return found;
            }
            if (found.intact() || attempt == ATTEMPTS) {
                return found.withRecovery(null);
            }
            pointer = now;
        }
    }

    private Verification verify(TableName name, TableCatalog.Pointer pointer) {
        String location = pointer.metadataLocation();
        TableMetadata table;
        MemoryBudget budget = new MemoryBudget(maxBytes);
        CheckedFileIO checked = new CheckedFileIO(pointer.io());
        try {
            table = TableMetadataParser.read(checked, location);
        } catch (RuntimeException e) {
            checked.requireNoReadError();
            Optional<Verification.Recovery> recovery = MetadataRecovery.ofUnreadable(name, pointer, budget);
            String reason = "Cannot read the table's metadata, which may be empty or cut off (%s). %s"
                    .formatted(
                            SnapshotCheck.reason(e),
                            recovery.map(Verification.Recovery::remedy)
                                    .orElse("No other metadata file is intact: restore one from a backup."));
            return new Verification(
                    name.toString(),
                    false,
                    null,
                    1,
                    1,
                    List.of(new Verification.Problem(location, reason)),
                    recovery.orElse(null));
        }
        Verification found = SnapshotCheck.of(name, table, pointer.io(), budget, missing -> stillNeeded(name, missing));
        boolean isReadable = found.intact() || SnapshotCheck.hasIntactSnapshot(table, pointer.io(), budget);
        return found.withRecovery(MetadataRecovery.of(name, table, isReadable, pointer.io(), budget)
                .orElse(null));
    }

    /**
     * A commit deletes the side files that it replaces at once. And a table that was set back to earlier metadata names
     * pending dead letters that its dead-letter table has already.
     */
    private List<StateProperties.SideFile> stillNeeded(TableName name, List<StateProperties.SideFile> missing) {
        List<StateProperties.SideFile> listed = StateProperties.sideFiles(read(pointer(name)));
        Optional<TableMetadata> deadLetters = store.pointer(name.deadLetters()).map(TableVerifier::read);
        return missing.stream()
                .filter(listed::contains)
                .filter(file -> deadLetters
                        .filter(table -> StateProperties.mentions(table, file.name()))
                        .isEmpty())
                .toList();
    }

    private static TableMetadata read(TableCatalog.Pointer pointer) {
        return TableMetadataParser.read(pointer.io(), pointer.metadataLocation());
    }

    private TableCatalog.Pointer pointer(TableName name) {
        return store.pointer(name)
                .orElseThrow(() -> new NoSuchTableException("Cannot find table %s: check the name", name));
    }
}
