package dev.firn.bench;

import java.nio.file.Path;
import java.util.Map;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** A SQLite catalog and its files through plain Iceberg, laid out as Firn lays out its own. */
final class Warehouse implements AutoCloseable {
    static final String NAMESPACE = "bench";
    static final String CATALOG = "firn";

    private final JdbcCatalog catalog = new JdbcCatalog();

    Warehouse(Path directory) {
        catalog.initialize(CATALOG, properties(directory));
    }

    static Map<String, String> properties(Path directory) {
        return Map.of(
                CatalogProperties.URI,
                "jdbc:sqlite:" + directory.resolve("catalog.db"),
                CatalogProperties.WAREHOUSE_LOCATION,
                directory.resolve("warehouse").toString(),
                CatalogProperties.FILE_IO_IMPL,
                UnsyncedFileIO.class.getName(),
                "jdbc.journal_mode",
                "WAL",
                "jdbc.synchronous",
                "OFF",
                "jdbc.busy_timeout",
                "10000");
    }

    Table create(String name) {
        return catalog.createTable(TableIdentifier.of(NAMESPACE, name), Clicks.SCHEMA);
    }

    Table load(String name) {
        return catalog.loadTable(TableIdentifier.of(NAMESPACE, name));
    }

    long rows(String name) {
        Snapshot current = load(name).currentSnapshot();
        return current == null ? 0 : Long.parseLong(current.summary().get(SnapshotSummary.TOTAL_RECORDS_PROP));
    }

    @Override
    public void close() {
        catalog.close();
    }
}
