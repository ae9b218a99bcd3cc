package dev.firn.api.restcatalog;

import static dev.firn.api.restcatalog.CatalogPaths.NAMESPACE;
import static dev.firn.api.restcatalog.CatalogPaths.TABLE;

import dev.firn.api.access.Authorizer;
import dev.firn.api.access.Scope;
import dev.firn.model.table.TableName;
import dev.firn.runtime.text.Excerpts;
import java.io.InputStream;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.Endpoint;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.RenameTableRequest;
import org.apache.iceberg.rest.requests.UpdateNamespacePropertiesRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/**
 * The routes of Iceberg's REST protocol that write. Each needs the admin scope: on the table, on both names of a rename,
 * or on every table that a namespace could hold.
 */
@RestController
@RequestMapping("/iceberg")
final class CatalogWriteController {
    static final List<Endpoint> ENDPOINTS = List.of(
            Endpoint.V1_CREATE_NAMESPACE,
            Endpoint.V1_UPDATE_NAMESPACE,
            Endpoint.V1_DELETE_NAMESPACE,
            Endpoint.V1_CREATE_TABLE,
            Endpoint.V1_UPDATE_TABLE,
            Endpoint.V1_DELETE_TABLE,
            Endpoint.V1_RENAME_TABLE);

    private final CatalogWriter writer;
    private final WriteRequests requests;
    private final Authorizer access;

    CatalogWriteController(CatalogWriter writer, WriteRequests requests, Authorizer access) {
        this.writer = writer;
        this.requests = requests;
        this.access = access;
    }

    @PostMapping("/v1/namespaces")
    ResponseEntity<byte[]> createNamespace(InputStream in) {
        try (WriteRequests.Turn turn = requests.begin()) {
            CreateNamespaceRequest request = turn.read(in, CreateNamespaceRequest.class);
            administered(request.namespace());
            return CatalogJson.ok(turn.commit(() -> writer.createNamespace(request)));
        }
    }

    @PostMapping(NAMESPACE + "/properties")
    ResponseEntity<byte[]> updateNamespace(@PathVariable String namespace, InputStream in) {
        try (WriteRequests.Turn turn = requests.begin()) {
            Namespace levels = administered(CatalogPaths.levels(namespace));
            UpdateNamespacePropertiesRequest request = turn.read(in, UpdateNamespacePropertiesRequest.class);
            return CatalogJson.ok(turn.commit(() -> writer.updateNamespace(levels, request)));
        }
    }

    @DeleteMapping(NAMESPACE)
    ResponseEntity<Void> dropNamespace(@PathVariable String namespace) {
        try (WriteRequests.Turn turn = requests.begin()) {
            Namespace levels = administered(CatalogPaths.levels(namespace));
            return turn.commit(() -> {
                writer.dropNamespace(levels);
                return ResponseEntity.noContent().build();
            });
        }
    }

    @PostMapping(NAMESPACE + "/tables")
    ResponseEntity<byte[]> createTable(@PathVariable String namespace, InputStream in) {
        try (WriteRequests.Turn turn = requests.begin()) {
            CreateTableRequest request = turn.read(in, CreateTableRequest.class);
            TableName name = administered(CatalogPaths.levels(namespace), request.name());
            return reply(turn.commit(() -> writer.createTable(name, request)));
        }
    }

    @PostMapping(TABLE)
    ResponseEntity<byte[]> commit(@PathVariable String namespace, @PathVariable String table, InputStream in) {
        try (WriteRequests.Turn turn = requests.begin()) {
            TableName name = administered(CatalogPaths.levels(namespace), table);
            UpdateTableRequest request = turn.read(in, UpdateTableRequest.class);
            return turn.commit(() -> reply(writer.commit(name, request)));
        }
    }

    @PostMapping("/v1/tables/rename")
    ResponseEntity<Void> renameTable(InputStream in) {
        try (WriteRequests.Turn turn = requests.begin()) {
            RenameTableRequest request = turn.read(in, RenameTableRequest.class);
            TableName from =
                    administered(request.source().namespace(), request.source().name());
            TableName to = administered(
                    request.destination().namespace(), request.destination().name());
            return turn.commit(() -> {
                writer.renameTable(from, to);
                return ResponseEntity.noContent().build();
            });
        }
    }

    /** A purge deletes every file of the table, which may take long, so {@code firn.commit.timeout} does not apply. */
    @DeleteMapping(TABLE)
    ResponseEntity<Void> dropTable(
            @PathVariable String namespace,
            @PathVariable String table,
            @RequestParam(defaultValue = "false") boolean purgeRequested) {
        try (WriteRequests.Turn ignored = requests.begin()) {
            writer.dropTable(administered(CatalogPaths.levels(namespace), table), purgeRequested);
            return ResponseEntity.noContent().build();
        }
    }

    private TableName administered(Namespace namespace, String table) {
        TableName name = TableName.parse(namespace + "." + table);
        // With a dot inside a part, the name that is authorized would differ from the one that the catalog is given.
        if (!name.identifier().equals(TableIdentifier.of(namespace, name.table()))
                || !name.table().equals(table)) {
            throw new InvalidRequestException(
                    "Invalid table name '%s': use no dot within a part".formatted(Excerpts.of(name.toString())));
        }
        access.require(Scope.ADMIN, name);
        return name;
    }

    // The caller must be admin of every table that the namespace could hold. Only a grant that matches any table name
    // matches the name "*".
    private Namespace administered(Namespace namespace) {
        administered(namespace, "*");
        return namespace;
    }

    private static ResponseEntity<byte[]> reply(TableMetadata table) {
        return CatalogJson.table(
                LoadTableResponse.builder().withTableMetadata(table).build());
    }
}
