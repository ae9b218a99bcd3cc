package dev.firn.table.catalog;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.io.FileIOFactory;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.rest.RESTClient;
import org.apache.iceberg.rest.RESTSessionCatalog;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A catalog that is reached through Iceberg's own client: REST, Glue, or the class named by {@code catalog-impl}. */
final class DelegatingTableCatalog extends BaseTableCatalog {
    private static final Logger LOG = LoggerFactory.getLogger(DelegatingTableCatalog.class);

    private final Catalog catalog;
    private final FileIOFactory ioFactory;
    private final Ticker ticker;

    private DelegatingTableCatalog(Catalog catalog, FileIOFactory ioFactory, Ticker ticker) {
        this.catalog = catalog;
        this.ioFactory = ioFactory;
        this.ticker = ticker;
    }

    static DelegatingTableCatalog connect(String name, CatalogOptions options, FileIOFactory ioFactory, Ticker ticker) {
        if (!options.type().equals("rest")) {
            return new DelegatingTableCatalog(
                    CatalogUtil.buildIcebergCatalog(name, options.properties(), null), ioFactory, ticker);
        }
        RESTCatalog rest = new RESTCatalog() {
            @Override
            protected RESTSessionCatalog newSessionCatalog(Function<Map<String, String>, RESTClient> clients) {
                return new RESTSessionCatalog(clients, (session, properties) -> ioFactory.catalogIo(properties));
            }
        };
        rest.initialize(name, options.properties());
        return new DelegatingTableCatalog(rest, ioFactory, ticker);
    }

    @Override
    public Catalog catalog() {
        return catalog;
    }

    @Override
    public Optional<TablePointer> open(TableName name) {
        try {
            return Optional.of(new DelegatingTablePointer(name, catalog, ioFactory, ticker));
        } catch (NoSuchTableException | NoSuchNamespaceException e) {
            return Optional.empty();
        }
    }

    @Override
    public void create(TableName name, NewTable table, @Nullable String location) {
        try {
            super.create(name, table, location);
        } catch (RuntimeException e) {
            // The server makes the table's UUID, so after a lost reply nothing tells our table from another writer's.
            if (!(e instanceof AlreadyExistsException) && existsAfter(e, name)) {
                throw new AlreadyExistsException(e, "Cannot tell who created table %s, but it exists", name);
            }
            throw asRefusal(e, name);
        }
    }

    private boolean existsAfter(RuntimeException failure, TableName name) {
        try {
            return catalog.tableExists(name.identifier());
        } catch (RuntimeException e) {
            failure.addSuppressed(e);
            return false;
        }
    }

    private RuntimeException asRefusal(RuntimeException e, TableName name) {
        if (!(catalog instanceof RESTCatalog)) {
            // This is how Iceberg reports a name that Glue does not take.
            return e instanceof IllegalArgumentException
                    ? new ValidationException(e, "Cannot create table %s: %s", name, e.getMessage())
                    : e;
        }
        OptionalInt status = CatalogRefusalException.statusOf(e);
        return status.isEmpty()
                ? e
                : new CatalogRefusalException(
                        "create table " + name,
                        status.getAsInt(),
                        CatalogRefusalException.isPermanentForCreate(status.getAsInt()),
                        e);
    }

    @Override
    public List<TableName> list() {
        Set<TableName> tables = new TreeSet<>();
        if (catalog instanceof SupportsNamespaces namespaces) {
            namespaces.listNamespaces().forEach(namespace -> collect(namespaces, namespace, tables));
        }
        return List.copyOf(tables);
    }

    @Override
    public CatalogNotes notes() {
        return new NamespaceNotes(catalog);
    }

    private void collect(SupportsNamespaces namespaces, Namespace namespace, Set<TableName> tables) {
        try {
            catalog.listTables(namespace).forEach(table -> tables.add(TableName.of(table)));
            for (Namespace child : namespaces.listNamespaces(namespace)) {
                // A server without nested namespaces may ignore the parent and list the top level again.
                if (child.length() > namespace.length()) {
                    collect(namespaces, child, tables);
                }
            }
        } catch (NoSuchNamespaceException | ForbiddenException e) {
            LOG.debug("Leaving out namespace {}, which is gone or closed to Firn", namespace, e);
        }
    }
}
