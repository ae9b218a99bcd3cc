package dev.firn.testing;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.catalog.CatalogNotes;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.catalog.TablePointer;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.UpdateRequirements;
import org.apache.iceberg.exceptions.CommitFailedException;

/**
 * Commits as a REST catalog does: it checks Iceberg's requirements, which name the branch head and never a property, and
 * then applies the changes to whatever the table has become.
 */
public record HeadOnlyCatalog(TableCatalog store) implements TableCatalog {
    @Override
    public Optional<TablePointer> open(TableName name) {
        return store.open(name)
                .map(handle -> new Handle(handle, store.open(name).orElseThrow()));
    }

    @Override
    public void create(TableName name, NewTable table, String location) {
        store.create(name, table, location);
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

    private record Handle(TablePointer client, TablePointer server) implements TablePointer {
        @Override
        public TableMetadata current() {
            return client.current();
        }

        @Override
        public TableMetadata refresh() {
            return client.refresh();
        }

        @Override
        public TableOperations operations(TableMetadata metadata) {
            return client.operations(metadata);
        }

        @Override
        public UncommittedFiles newFiles() {
            return client.newFiles();
        }

        @Override
        public PreparedCommit prepare(TableMetadata base, TableMetadata next, UncommittedFiles files) {
            return new Request(server, base, next);
        }
    }

    private record Request(TablePointer server, TableMetadata base, TableMetadata next) implements PreparedCommit {
        @Override
        public void apply() {
            TableMetadata current = server.refresh();
            validate(current);
            TableMetadata.Builder builder = TableMetadata.buildFrom(current);
            next.changes().forEach(change -> change.applyTo(builder));
            UncommittedFiles files = server.newFiles();
            PreparedCommit swap = server.prepare(current, builder.build(), files);
            files.sync();
            swap.apply();
        }

        @Override
        public boolean mayBeSentTwice() {
            return true;
        }

        @Override
        public boolean canStillLand(TableMetadata current) {
            try {
                validate(current);
                return true;
            } catch (CommitFailedException e) {
                return false;
            }
        }

        private void validate(TableMetadata current) {
            UpdateRequirements.forUpdateTable(base, next.changes()).forEach(needed -> needed.validate(current));
        }
    }
}
