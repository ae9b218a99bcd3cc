package dev.firn.api.restcatalog;

import org.apache.iceberg.catalog.Namespace;

/** How the protocol names namespaces and tables in a path. */
final class CatalogPaths {
    static final String NAMESPACE = "/v1/namespaces/{namespace}";
    static final String TABLE = NAMESPACE + "/tables/{table}";

    private static final String LEVEL_SEPARATOR = "\u001f";

    private CatalogPaths() {}

    static Namespace levels(String namespace) {
        try {
            return Namespace.of(namespace.split(LEVEL_SEPARATOR, -1));
        } catch (IllegalArgumentException e) {
            throw new InvalidRequestException("Invalid namespace: " + e.getMessage(), e);
        }
    }
}
