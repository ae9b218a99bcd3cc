package dev.firn.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firn.ingest.relocate.DirectoryRelocator;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.Disk;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.storage.manifest.ManifestReblocker;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.catalog.BaseTableCatalog;
import dev.firn.table.catalog.CatalogSettings;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.Relocator;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.catalog.TablePointer;
import dev.firn.table.journal.JournalStore;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.util.JsonUtil;
import org.springframework.util.unit.DataSize;

/** A real catalog and warehouse without Spring: by default the embedded ones, in a directory of the test's. */
public final class TestCatalog implements AutoCloseable {
    private final Path directory;
    private final MeterRegistry registry = new SimpleMeterRegistry();
    private final BaseTableCatalog store;

    /** Opens the store in this directory, usually a {@code @TempDir}. Several may share one, as replicas do. */
    public TestCatalog(Path directory) {
        this(directory, new Disk());
    }

    /** The same, with a disk that can watch or fail writes and syncs. */
    public TestCatalog(Path directory, Disk disk) {
        this(directory, disk, 64_000, Map.of(), Ticker.SYSTEM);
    }

    /** The same, with these {@code firn.catalog.properties}. */
    public TestCatalog(Path directory, Map<String, String> properties) {
        this(directory, new Disk(), 64_000, properties, Ticker.SYSTEM);
    }

    public TestCatalog(Path directory, Disk disk, int syncIntervalBytes, Map<String, String> properties, Ticker clock) {
        this(directory, disk, syncIntervalBytes, properties, clock, Optional.empty());
    }

    /** Opens a directory that may have been moved, as {@code firn.relocate=true} does. */
    public static TestCatalog relocated(Path directory, Disk disk, Map<String, String> properties) {
        Relocator relocator = new DirectoryRelocator(
                new DurabilityService(new SimpleMeterRegistry(), disk),
                new ManifestSettings(DataSize.ofBytes(64_000)),
                Replica.JOURNAL);
        return new TestCatalog(directory, new Disk(), 64_000, properties, Ticker.SYSTEM, Optional.of(relocator));
    }

    private TestCatalog(
            Path directory,
            Disk disk,
            int syncIntervalBytes,
            Map<String, String> properties,
            Ticker clock,
            Optional<Relocator> relocator) {
        this.directory = directory;
        this.store = BaseTableCatalog.open(
                new CatalogSettings(directory.toString(), new CatalogSettings.Named("firn", properties)),
                new DurabilityService(registry, disk),
                new ManifestReblocker(new ManifestSettings(DataSize.ofBytes(syncIntervalBytes)), registry),
                clock,
                relocator);
    }

    public TableCatalog store() {
        return store;
    }

    public Catalog catalog() {
        return store.catalog();
    }

    /** The journal in the catalog's own database. */
    public JournalStore journal() {
        return new JournalStore(database(), "firn");
    }

    public SqlDatabase database() {
        return store.database().orElseThrow();
    }

    public MeterRegistry registry() {
        return registry;
    }

    public Path directory() {
        return directory;
    }

    /** The table as another engine would load it now. */
    public Table table(String name) {
        return catalog().loadTable(TableName.parse(name).identifier());
    }

    /** Dates the table's last change and its current snapshot as a writer would whose system clock is this far ahead. */
    public void postdate(String name, Duration ahead) {
        TablePointer handle = store.open(TableName.parse(name)).orElseThrow();
        TableMetadata base = handle.current();
        long millis = Math.max(base.lastUpdatedMillis(), System.currentTimeMillis() + ahead.toMillis());
        ObjectNode json = JsonUtil.parse(TableMetadataParser.toJson(base), ObjectNode.class::cast);
        json.put("last-updated-ms", millis);
        for (String list : List.of("snapshots", "snapshot-log")) {
            for (JsonNode entry : json.path(list)) {
                if (entry.get("snapshot-id").asLong()
                        == json.get("current-snapshot-id").asLong()) {
                    ((ObjectNode) entry).put("timestamp-ms", millis);
                }
            }
        }
        UncommittedFiles files = handle.newFiles();
        PreparedCommit swap = handle.prepare(base, TableMetadataParser.fromJson(json), files);
        files.sync();
        swap.apply();
    }

    /** Creates a table and opens it. */
    public TablePointer create(String name, Schema schema, PartitionSpec spec, Map<String, String> properties) {
        store.create(TableName.parse(name), schema, spec, properties);
        return store.open(TableName.parse(name)).orElseThrow();
    }

    @Override
    public void close() {
        try {
            store.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
