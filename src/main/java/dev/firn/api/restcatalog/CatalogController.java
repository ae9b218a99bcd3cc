package dev.firn.api.restcatalog;

import static dev.firn.api.restcatalog.CatalogPaths.NAMESPACE;
import static dev.firn.api.restcatalog.CatalogPaths.TABLE;
import static dev.firn.api.restcatalog.CatalogPaths.levels;

import dev.firn.runtime.memory.MemoryPlan;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.Endpoint;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The routes of Iceberg's REST protocol that read. Lists come whole, which the protocol allows. */
@RestController
@RequestMapping("/iceberg")
final class CatalogController {
    private static final List<Endpoint> ENDPOINTS = List.of(
            Endpoint.V1_LIST_NAMESPACES,
            Endpoint.V1_LOAD_NAMESPACE,
            Endpoint.V1_NAMESPACE_EXISTS,
            Endpoint.V1_LIST_TABLES,
            Endpoint.V1_LOAD_TABLE,
            Endpoint.V1_TABLE_EXISTS);

    // Parsing and writing metadata of a few megabytes takes about this much.
    private static final long HEAP_BYTES_PER_LOAD = 64 << 20;
    private static final long MAX_WAIT_SECONDS = 10;

    private final AuthorizedCatalog catalog;
    private final RestCatalogSettings settings;
    private final Semaphore loads =
            new Semaphore((int) Math.max(2, MemoryPlan.heapBytes() / HEAP_BYTES_PER_LOAD), true);

    CatalogController(AuthorizedCatalog catalog, RestCatalogSettings settings) {
        this.settings = settings;
        this.catalog = catalog;
    }

    @GetMapping("/v1/config")
    ResponseEntity<byte[]> config() {
        List<Endpoint> endpoints = new ArrayList<>(ENDPOINTS);
        if (settings.writable()) {
            endpoints.addAll(CatalogWriteController.ENDPOINTS);
        }
        return CatalogJson.ok(ConfigResponse.builder()
                .withEndpoints(endpoints)
                // Older clients report each scan whatever the endpoints are, and log that it failed.
                .withDefault("rest-metrics-reporting-enabled", "false")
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
            default ->
                throw new InvalidRequestException("Invalid snapshots '%s': use all or refs".formatted(snapshots));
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
                "Cannot register tables, keep views or commit to several tables at once here: use the catalog behind Firn");
    }
}
