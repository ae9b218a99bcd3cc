package dev.firn.testing;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.catalog.CatalogNotes;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.catalog.TablePointer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;

/** Lists only a table's current snapshot, as Nessie does. */
public record OneSnapshotCatalog(TableCatalog store) implements TableCatalog {
    @Override
    public Optional<TablePointer> open(TableName name) {
        return store.open(name).map(Handle::new);
    }

    @Override
    public void create(TableName name, NewTable table, String location) {
        // Nessie sets this too, since no client sees which files older snapshots need.
        Map<String, String> all = new HashMap<>(table.properties());
        all.put(TableProperties.GC_ENABLED, "false");
        store.create(name, new NewTable(table.schema(), table.spec(), table.order(), all), location);
    }

    @Override
    public void rename(TableName from, TableName to) {
        store.rename(from, to);
    }

    @Override
    public CatalogNotes notes() {
        return store.notes();
    }

    @Override
    public List<TableName> list() {
        return store.list();
    }

    private record Handle(TablePointer handle) implements TablePointer {
        @Override
        public TableMetadata current() {
            return withoutHistory(handle.current());
        }

        @Override
        public TableMetadata refresh() {
            return withoutHistory(handle.refresh());
        }

        @Override
        public TableOperations operations(TableMetadata metadata) {
            return handle.operations(metadata);
        }

        @Override
        public UncommittedFiles newFiles() {
            return handle.newFiles();
        }

        @Override
        public PreparedCommit prepare(TableMetadata base, TableMetadata next, UncommittedFiles files) {
            return handle.prepare(base, next, files);
        }

        private static TableMetadata withoutHistory(TableMetadata table) {
            return TableMetadata.buildFrom(table)
                    .withMetadataLocation(table.metadataFileLocation())
                    .suppressHistoricalSnapshots()
                    .build();
        }
    }
}
