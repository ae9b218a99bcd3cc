package dev.firn.table.catalog;

import dev.firn.model.table.TableName;
import dev.firn.storage.io.Listings;
import java.util.Optional;
import java.util.UUID;
import org.apache.iceberg.BaseMetastoreTableOperations;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.jdbc.UncheckedSQLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Iceberg's JDBC catalog, with tables that are read, created and moved through {@link JdbcCatalogClient}. */
final class FirnJdbcCatalog extends JdbcCatalog {
    private static final Logger LOG = LoggerFactory.getLogger(FirnJdbcCatalog.class);

    private final JdbcCatalogClient pointers;
    private final FileIO io;

    FirnJdbcCatalog(JdbcCatalogClient pointers, FileIO io) {
        super(properties -> io, properties -> pointers.database(), true);
        this.pointers = pointers;
        this.io = io;
    }

    @Override
    public boolean tableExists(TableIdentifier identifier) {
        return pointers.read(TableName.of(identifier)).isPresent();
    }

    /**
     * Gives a new table another directory if the usual one holds files, as that of a renamed table does. In a shared
     * directory, each table's sweep for orphans would delete the other's files.
     */
    @Override
    protected String defaultWarehouseLocation(TableIdentifier table) {
        String usual = super.defaultWarehouseLocation(table);
        boolean taken = Listings.find(io, usual + "/", file -> true).isPresent();
        return taken ? usual + "-" + UUID.randomUUID().toString().substring(0, 8) : usual;
    }

    @Override
    protected TableOperations newTableOps(TableIdentifier identifier) {
        return new Operations(TableName.of(identifier));
    }

    private final class Operations extends BaseMetastoreTableOperations {
        private final TableName name;

        Operations(TableName name) {
            this.name = name;
        }

        @Override
        protected void doRefresh() {
            Optional<String> location = pointers.read(name);
            if (location.isPresent()) {
                refreshFromMetadataLocation(location.get(), null, 0, file -> MetadataFiles.read(io, file));
            } else if (currentMetadataLocation() != null) {
                throw MetadataFiles.dropped(name);
            } else {
                disableRefresh();
            }
        }

        @Override
        protected void doCommit(@Nullable TableMetadata base, TableMetadata metadata) {
            String location = writeNewMetadataIfRequired(base == null, metadata);
            if (base != null) {
                pointers.swap(name, base.metadataFileLocation(), location);
                return;
            }
            try {
                pointers.insert(name, location);
            } catch (UncheckedSQLException | CommitStateUnknownException e) {
                // If the table now has this UUID, the INSERT worked and only its reply was lost. If it has another,
                // another writer created it first.
                TableMetadata found = refresh();
                if (found == null) {
                    throw e;
                }
                if (!metadata.uuid().equals(found.uuid())) {
                    // Delete the metadata file only if the database has refused the INSERT. Otherwise that may still
                    // take effect.
                    if (e instanceof UncheckedSQLException) {
                        discard(location);
                    }
                    throw new AlreadyExistsException(e, "Cannot create table %s: another writer was first", name);
                }
            }
        }

        /**
         * Deletes the metadata file of a table that another writer created first. Left in that table's folder, it would
         * look like a second table there, which stops orphan sweeps and purges.
         */
        private void discard(String location) {
            try {
                io.deleteFile(location);
            } catch (RuntimeException e) {
                LOG.warn("Cannot delete {}, which no table uses: delete it by hand", location, e);
            }
        }

        @Override
        public FileIO io() {
            return io;
        }

        @Override
        protected String tableName() {
            return name.toString();
        }
    }
}
