package dev.firn.api.restcatalog;

import dev.firn.api.access.Authorizer;
import dev.firn.api.access.Scope;
import dev.firn.api.inspect.PropertyRedactor;
import dev.firn.ingest.journal.Journal;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.BaseTableCatalog;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.OpenTables;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.responses.GetNamespaceResponse;
import org.apache.iceberg.rest.responses.ListNamespacesResponse;
import org.apache.iceberg.rest.responses.ListTablesResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.springframework.stereotype.Component;

/**
 * The part of the catalog that the caller may read. Rights are given to tables, so a namespace exists for a caller who
 * may read a table in it, or any table that it could hold.
 */
@Component
final class AuthorizedCatalog {
    private final Catalog catalog;
    private final TableCatalog store;
    private final Authorizer access;
    private final Journal journal;
    private final OpenTables tables;

    AuthorizedCatalog(Catalog catalog, TableCatalog store, Authorizer access, Journal journal, OpenTables tables) {
        this.tables = tables;
        this.journal = journal;
        this.catalog = catalog;
        this.store = store;
        this.access = access;
    }

    ListNamespacesResponse listNamespaces(Namespace parent) {
        if (!parent.isEmpty()) {
            requireVisible(parent);
        }
        List<Namespace> all =
                CatalogHandlers.listNamespaces(namespaces(), parent).namespaces();
        return ListNamespacesResponse.builder().addAll(visible(all)).build();
    }

    GetNamespaceResponse loadNamespace(Namespace namespace) {
        requireVisible(namespace);
        Map<String, String> properties =
                CatalogHandlers.loadNamespace(namespaces(), namespace).properties();
        // Iceberg looks for a null key, which a sorted map does not allow.
        return GetNamespaceResponse.builder()
                .withNamespace(namespace)
                .setProperties(new LinkedHashMap<>(PropertyRedactor.of(properties)))
                .build();
    }

    void requireExists(Namespace namespace) {
        requireVisible(namespace);
        CatalogHandlers.namespaceExists(namespaces(), namespace);
    }

    ListTablesResponse listTables(Namespace namespace) {
        requireVisible(namespace);
        return ListTablesResponse.builder()
                .addAll(CatalogHandlers.listTables(catalog, namespace).identifiers().stream()
                        .filter(table -> access.allows(Scope.READ, TableName.of(table)))
                        .toList())
                .build();
    }

    /** The reply holds the metadata alone: no FileIO settings, and no credentials that the catalog gave to Firn. */
    LoadTableResponse loadTable(TableIdentifier table, SnapshotMode snapshots) {
        requireReadable(table);
        journal.flushForRead(TableName.of(table));
        // Firn's own pointer to a table of a JDBC catalog reads metadata.json only when that has changed.
        boolean isJdbc =
                store instanceof BaseTableCatalog base && base.database().isPresent();
        TableMetadata metadata = isJdbc ? tables.refresh(TableName.of(table)).orElse(null) : null;
        if (metadata == null) {
            return CatalogHandlers.loadTable(catalog, table, snapshots);
        }
        return LoadTableResponse.builder()
                .withTableMetadata(
                        snapshots == SnapshotMode.ALL
                                ? metadata
                                : TableMetadata.buildFrom(metadata)
                                        .withMetadataLocation(metadata.metadataFileLocation())
                                        .suppressHistoricalSnapshots()
                                        .build())
                .build();
    }

    void requireExists(TableIdentifier table) {
        requireReadable(table);
        CatalogHandlers.tableExists(catalog, table);
    }

    private void requireReadable(TableIdentifier table) {
        // A client finds web.clicks.snapshots by asking for a table of that name, and goes on only after a 404.
        if (table.namespace().length() > 1
                && !access.allows(Scope.READ, TableName.of(table))
                && access.allows(
                        Scope.READ,
                        TableName.of(TableIdentifier.of(table.namespace().levels())))) {
            throw new NoSuchTableException("Table does not exist: %s", table);
        }
        access.require(Scope.READ, TableName.of(table));
    }

    private void requireVisible(Namespace namespace) {
        if (visible(List.of(namespace)).isEmpty()) {
            throw new NoSuchNamespaceException("Namespace does not exist: %s", namespace);
        }
    }

    private List<Namespace> visible(List<Namespace> namespaces) {
        if (namespaces.stream().allMatch(this::isWhollyReadable)) {
            return namespaces;
        }
        List<String> inUse = store.list().stream()
                .filter(table -> access.allows(Scope.READ, table))
                .map(table -> table.namespace() + ".")
                .distinct()
                .toList();
        return namespaces.stream()
                .filter(namespace -> isWhollyReadable(namespace)
                        || inUse.stream().anyMatch(used -> used.startsWith(namespace + ".")))
                .toList();
    }

    // Only a glob that matches any name matches this one.
    private boolean isWhollyReadable(Namespace namespace) {
        return access.allows(Scope.READ, new TableName(namespace.toString(), "*"));
    }

    private SupportsNamespaces namespaces() {
        if (catalog instanceof SupportsNamespaces namespaces) {
            return namespaces;
        }
        throw new UnsupportedOperationException("Cannot list namespaces, which this catalog lacks: name the table");
    }
}
