package dev.firn.table.catalog;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.io.FileIOFactory;
import dev.firn.storage.manifest.ManifestReblocker;
import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/** The tables of the configured Iceberg catalog. */
public abstract sealed class BaseTableCatalog implements TableCatalog, Closeable
        permits JdbcTableCatalog, DelegatingTableCatalog {
    BaseTableCatalog() {}

    /** Connects to the catalog, and sets up the embedded one if need be. A failure names the setting to look at. */
    public static BaseTableCatalog open(
            CatalogSettings settings, DurabilityService durability, ManifestReblocker blocks, Ticker ticker) {
        return open(settings, durability, blocks, ticker, Optional.empty());
    }

    /** The same, but a data directory that was moved or copied is relocated if there is a relocator. */
    public static BaseTableCatalog open(
            CatalogSettings settings,
            DurabilityService durability,
            ManifestReblocker blocks,
            Ticker ticker,
            Optional<Relocator> relocator) {
        CatalogOptions options = new CatalogOptions(settings);
        String name = settings.catalog().name();
        FileIOFactory ioFactory = new FileIOFactory(durability, blocks);
        try {
            return options.type().equals("jdbc")
                    ? JdbcTableCatalog.connect(name, options, ioFactory, relocator)
                    : DelegatingTableCatalog.connect(name, options, ioFactory, ticker);
        } catch (MovedDataDirectoryException e) {
            throw e;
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

    /** Iceberg's view of the same catalog, for reading. Commits through it lack the guarantees of a {@link PreparedCommit}. */
    public abstract Catalog catalog();

    /** The database of a JDBC catalog, which closes with the catalog. */
    public Optional<SqlDatabase> database() {
        return Optional.empty();
    }

    @Override
    public void create(TableName name, NewTable table, @Nullable String location) {
        if (catalog() instanceof SupportsNamespaces namespaces) {
            ensureNamespace(namespaces, name.identifier().namespace());
        }
        catalog()
                .buildTable(name.identifier(), table.schema())
                .withPartitionSpec(table.spec())
                .withSortOrder(table.order())
                .withLocation(location)
                .withProperties(table.properties())
                .create();
    }

    @Override
    public void rename(TableName from, TableName to) {
        catalog().renameTable(from.identifier(), to.identifier());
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
