package dev.firn.table.catalog;

import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/**
 * Operations that give the FileIO and file locations for one version of a table's metadata. They can neither refresh
 * nor commit.
 */
record DetachedOperations(TableMetadata current, FileIO io) implements TableOperations {
    @Override
    public TableMetadata refresh() {
        throw new UnsupportedOperationException("Cannot refresh here: use the table's handle");
    }

    @Override
    public void commit(TableMetadata base, TableMetadata metadata) {
        throw new UnsupportedOperationException("Cannot commit here: prepare a swap on the table's handle");
    }

    @Override
    public String metadataFileLocation(String fileName) {
        return MetadataFiles.location(current, fileName);
    }

    @Override
    public LocationProvider locationProvider() {
        return LocationProviders.locationsFor(current.location(), current.properties());
    }
}
