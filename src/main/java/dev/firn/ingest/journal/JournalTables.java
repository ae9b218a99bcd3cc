package dev.firn.ingest.journal;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.journal.JournalPosition;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.JournalTable;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Matches a table of the catalog with its row in the journal, through renames and a restore of the journal's database. */
final class JournalTables {
    private static final Logger LOG = LoggerFactory.getLogger(JournalTables.class);

    private final JournalStore store;
    private final OpenTables tables;

    JournalTables(JournalStore store, OpenTables tables) {
        this.store = store;
        this.tables = tables;
    }

    /**
     * Whether the row is this table's. A table that was registered under a second name has the same UUID, and the journal
     * then serves only the name that it knew first. If that name is gone, the row takes this one.
     */
    boolean adopt(JournalTable row, TableName name) {
        if (row.name().equals(name)) {
            return true;
        }
        if (hasUuid(row.name(), row.uuid())) {
            return false;
        }
        store.rename(row.uuid(), name);
        return true;
    }

    /** Returns whether the row must be read again. {@code table} was read after the row. */
    boolean catchUp(JournalTable row, TableMetadata table) {
        JournalPosition position = JournalPosition.of(table, store.id());
        if (!position.isAheadOf(row)) {
            return false;
        }
        if (store.rounds().catchUp(row, position)) {
            LOG.warn(
                    "The journal's database is older than {}, so the entries that the table has were deleted",
                    row.name());
        }
        return true;
    }

    boolean hasUuid(TableName name, String uuid) {
        return tables.refresh(name).filter(table -> uuid.equals(table.uuid())).isPresent();
    }

    /** Searches the whole catalog for a table that another engine has renamed. */
    Optional<TableName> search(String uuid) {
        return tables.list().stream()
                .filter(name -> !name.isDeadLetters() && name.survivesAsText() && hasUuid(name, uuid))
                .findFirst();
    }
}
