package dev.firn.bench;

import dev.firn.table.dedup.SourceOffsets;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.StreamSupport;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** A JDBC catalog and its files through plain Iceberg, by default laid out as Firn lays out its own. */
final class Warehouse implements AutoCloseable {
    static final String NAMESPACE = "bench";
    static final String CATALOG = "firn";

    private final JdbcCatalog catalog = new JdbcCatalog();

    Warehouse(Path directory) {
        this(properties(directory));
    }

    Warehouse(Map<String, String> properties) {
        Map<String, String> all = new HashMap<>(properties);
        all.put(CatalogProperties.FILE_IO_IMPL, UnsyncedFileIO.class.getName());
        catalog.initialize(CATALOG, all);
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
        return create(name, Clicks.SCHEMA);
    }

    Table create(String name, Schema schema) {
        return catalog.createTable(TableIdentifier.of(NAMESPACE, name), schema);
    }

    Table load(String name) {
        return catalog.loadTable(TableIdentifier.of(NAMESPACE, name));
    }

    long rows(String name) {
        return total(name, SnapshotSummary.TOTAL_RECORDS_PROP);
    }

    long liveRows(String name) {
        return rows(name) - total(name, SnapshotSummary.TOTAL_POS_DELETES_PROP);
    }

    long total(String name, String property) {
        Snapshot current = load(name).currentSnapshot();
        return current == null ? 0 : Long.parseLong(current.summary().get(property));
    }

    /** How many Kafka messages Firn has committed to the table, with or without a row. */
    long offsets(String name) {
        return SourceOffsets.all(((HasTableOperations) load(name)).operations().current()).stream()
                .mapToLong(SourceOffsets.PartitionOffset::offset)
                .sum();
    }

    List<DataFile> files(String name) throws IOException {
        try (CloseableIterable<FileScanTask> tasks = load(name).newScan().planFiles()) {
            return StreamSupport.stream(tasks.spliterator(), false)
                    .map(FileScanTask::file)
                    .toList();
        }
    }

    @Override
    public void close() {
        catalog.close();
    }
}
