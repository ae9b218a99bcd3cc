package dev.firn.inspect;

import dev.firn.catalog.TableCatalog;
import dev.firn.table.TableName;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.springframework.stereotype.Component;

/** Checks tables from the store itself, past every cache, and changes nothing. */
@Component
public final class TableVerifier {
    private static final int ATTEMPTS = 3;

    private final TableCatalog store;

    public TableVerifier(TableCatalog store) {
        this.store = store;
    }

    /**
     * Checks that each file of the current snapshot exists, with its recorded length and a readable footer or block
     * structure.
     *
     * @throws NoSuchTableException if there is no such table
     */
    public Verification verify(TableName name) {
        TableCatalog.Pointer pointer = pointer(name);
        for (int attempt = 1; ; attempt++) {
            Verification found = verify(name, pointer);
            if (found.intact() || attempt == ATTEMPTS) {
                return found;
            }
            // Files may rightly be gone if the table has moved on during the check.
            TableCatalog.Pointer now = pointer(name);
            if (now.metadataLocation().equals(pointer.metadataLocation())) {
                return found;
            }
            pointer = now;
        }
    }

    private static Verification verify(TableName name, TableCatalog.Pointer pointer) {
        String location = pointer.metadataLocation();
        TableMetadata table;
        try {
            table = TableMetadataParser.read(pointer.io(), location);
        } catch (RuntimeException e) {
            Optional<Verification.Recovery> recovery = MetadataRecovery.find(name, location, pointer.io());
            String reason = "Cannot read the table's metadata, which may be empty or cut off (%s). %s"
                    .formatted(
                            SnapshotCheck.reason(e),
                            recovery.map(Verification.Recovery::remedy)
                                    .orElse("No earlier metadata file is intact: restore one from a backup."));
            return new Verification(
                    name.toString(),
                    false,
                    null,
                    1,
                    1,
                    List.of(new Verification.Problem(location, reason)),
                    recovery.orElse(null));
        }
        return SnapshotCheck.of(name, table, pointer.io());
    }

    private TableCatalog.Pointer pointer(TableName name) {
        return store.pointer(name)
                .orElseThrow(() -> new NoSuchTableException("Cannot find table %s: check the name", name));
    }
}
