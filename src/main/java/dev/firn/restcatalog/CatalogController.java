package dev.firn.restcatalog;

import dev.firn.access.Authorizer;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.rest.Endpoint;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** The routes of Iceberg's REST protocol that read. Lists come whole, which the protocol allows. */
@RestController
@RequestMapping("/iceberg")
final class CatalogController {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogController.class);
    private static final String NAMESPACE = "/v1/namespaces/{namespace}";
    private static final String TABLE = NAMESPACE + "/tables/{table}";
    private static final String LEVEL_SEPARATOR = "\u001f";

    // Parsing and writing metadata of a few megabytes takes about this much.
    private static final long HEAP_BYTES_PER_LOAD = 64 << 20;
    private static final long MAX_WAIT_SECONDS = 10;

    private final AuthorizedCatalog catalog;
    private final Semaphore loads =
            new Semaphore((int) Math.max(2, Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_LOAD), true);

    CatalogController(AuthorizedCatalog catalog) {
        this.catalog = catalog;
    }

    @GetMapping("/v1/config")
    ResponseEntity<byte[]> config() {
        return CatalogJson.ok(ConfigResponse.builder()
                .withEndpoints(List.of(
                        Endpoint.V1_LIST_NAMESPACES,
                        Endpoint.V1_LOAD_NAMESPACE,
                        Endpoint.V1_NAMESPACE_EXISTS,
                        Endpoint.V1_LIST_TABLES,
                        Endpoint.V1_LOAD_TABLE,
                        Endpoint.V1_TABLE_EXISTS))
                .build());
    }

    @GetMapping("/v1/namespaces")
    ResponseEntity<byte[]> listNamespaces(@RequestParam(defaultValue = "") String parent) {
        return CatalogJson.ok(catalog.listNamespaces(parent.isEmpty() ? Namespace.empty() : levels(parent)));
    }

    @GetMapping(NAMESPACE)
    ResponseEntity<byte[]> loadNamespace(@PathVariable String namespace) {
        return CatalogJson.ok(catalog.loadNamespace(levels(namespace)));
    }

    @RequestMapping(path = NAMESPACE, method = RequestMethod.HEAD)
    ResponseEntity<Void> namespaceExists(@PathVariable String namespace) {
        catalog.requireExists(levels(namespace));
        return ResponseEntity.noContent().build();
    }

    @GetMapping(NAMESPACE + "/tables")
    ResponseEntity<byte[]> listTables(@PathVariable String namespace) {
        return CatalogJson.ok(catalog.listTables(levels(namespace)));
    }

    @GetMapping(TABLE)
    ResponseEntity<byte[]> loadTable(
            @PathVariable String namespace,
            @PathVariable String table,
            @RequestParam(defaultValue = "all") String snapshots)
            throws InterruptedException {
        SnapshotMode mode = switch (snapshots) {
            case "all" -> SnapshotMode.ALL;
            case "refs" -> SnapshotMode.REFS;
            default -> throw invalid("Invalid snapshots '%s': use all or refs".formatted(snapshots));
        };
        if (!loads.tryAcquire(MAX_WAIT_SECONDS, TimeUnit.SECONDS)) {
            return CatalogJson.error(
                    HttpStatus.SERVICE_UNAVAILABLE,
                    "ServiceUnavailableException",
                    "Cannot load the table while so many others load: try again");
        }
        try {
            return CatalogJson.table(catalog.loadTable(TableIdentifier.of(levels(namespace), table), mode));
        } finally {
            loads.release();
        }
    }

    @RequestMapping(path = TABLE, method = RequestMethod.HEAD)
    ResponseEntity<Void> tableExists(@PathVariable String namespace, @PathVariable String table) {
        catalog.requireExists(TableIdentifier.of(levels(namespace), table));
        return ResponseEntity.noContent().build();
    }

    @RequestMapping("/**")
    ResponseEntity<byte[]> refuse(HttpMethod method) {
        if (method.equals(HttpMethod.GET) || method.equals(HttpMethod.HEAD)) {
            return CatalogJson.error(
                    HttpStatus.NOT_FOUND,
                    "NotFoundException",
                    "Cannot serve this route: /iceberg/v1/config lists those that are served");
        }
        return CatalogJson.error(
                HttpStatus.FORBIDDEN,
                "ForbiddenException",
                "Cannot change anything through this catalog, which is read-only: use the catalog behind it");
    }

    @ExceptionHandler
    ResponseEntity<byte[]> failed(RuntimeException e) {
        if (e instanceof NoSuchTableException || e instanceof NoSuchNamespaceException) {
            return CatalogJson.error(HttpStatus.NOT_FOUND, e.getClass().getSimpleName(), e.getMessage());
        }
        if (e instanceof Authorizer.DeniedException denied) {
            return CatalogJson.error(HttpStatus.FORBIDDEN, "ForbiddenException", denied.getReason());
        }
        if (e instanceof ResponseStatusException invalid) {
            return CatalogJson.error(HttpStatus.BAD_REQUEST, "BadRequestException", invalid.getReason());
        }
        if (e instanceof UnsupportedOperationException) {
            return CatalogJson.error(HttpStatus.NOT_ACCEPTABLE, "UnsupportedOperationException", e.getMessage());
        }
        // What the catalog or the store said may quote Firn's credentials, so it goes to the log alone.
        LOG.warn("Cannot serve a request to the REST catalog", e);
        return CatalogJson.error(
                HttpStatus.SERVICE_UNAVAILABLE,
                "ServiceUnavailableException",
                "Cannot read the catalog, for a cause that is in Firn's log: try again");
    }

    private static Namespace levels(String namespace) {
        try {
            return Namespace.of(namespace.split(LEVEL_SEPARATOR, -1));
        } catch (IllegalArgumentException e) {
            throw invalid("Invalid namespace: " + e.getMessage());
        }
    }

    private static ResponseStatusException invalid(String message) {
        return new ResponseStatusException(HttpStatus.BAD_REQUEST, message);
    }
}
