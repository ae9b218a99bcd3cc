package dev.firn.catalog;

import dev.firn.durability.DurabilityService;
import dev.firn.manifest.ManifestBlocks;
import java.io.Closeable;
import java.io.IOException;
import java.time.Clock;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.springframework.core.NestedExceptionUtils;

/** The tables of the configured Iceberg catalog. */
public abstract sealed class CatalogStore implements TableStore, Closeable permits JdbcStore, ServiceStore {
    CatalogStore() {}

    /** Connects to the catalog, and sets up the embedded one if need be. A failure names the setting to look at. */
    public static CatalogStore open(
            CatalogSettings settings, DurabilityService durability, ManifestBlocks blocks, Clock clock) {
        CatalogOptions options = new CatalogOptions(settings);
        String name = settings.catalog().name();
        Storage storage = new Storage(durability, blocks);
        try {
            return options.type().equals("jdbc")
                    ? JdbcStore.connect(name, options, storage)
                    : ServiceStore.connect(name, options, storage, clock);
        } catch (IOException | RuntimeException e) {
            throw new IllegalStateException(
                    "Cannot open the %s catalog %s: %s. Check %s"
                            .formatted(
                                    options.type(),
                                    options.safeUri(),
                                    NestedExceptionUtils.getMostSpecificCause(e),
                                    settings.catalog().properties().isEmpty()
                                            ? "firn.data-dir"
                                            : "firn.catalog.properties"),
                    e);
        }
    }

    /** Iceberg's view of the same catalog, for reading. Commits through it lack the guarantees of a {@link Swap}. */
    public abstract Catalog catalog();

    @Override
    public void create(TableName name, Schema schema, PartitionSpec spec, Map<String, String> properties) {
        if (catalog() instanceof SupportsNamespaces namespaces) {
            ensureNamespace(namespaces, name.identifier().namespace());
        }
        catalog().createTable(name.identifier(), schema, spec, properties);
    }

    @Override
    public void close() throws IOException {
        if (catalog() instanceof Closeable closeable) {
            closeable.close();
        }
    }

    private static void ensureNamespace(SupportsNamespaces namespaces, Namespace namespace) {
        if (namespaces.namespaceExists(namespace)) {
            return;
        }
        try {
            namespaces.createNamespace(namespace);
        } catch (RuntimeException e) {
            // Catalogs differ in how they report a lost race, and a lost reply looks like any other failure.
            if (!namespaces.namespaceExists(namespace)) {
                throw e;
            }
        }
    }
}
