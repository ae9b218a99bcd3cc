package dev.firn.table.catalog;

import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.CatalogProperties;
import org.springframework.stereotype.Component;

/** Tells the configured catalog from others that may have tables of the same names. */
@Component
public final class CatalogIdentity {
    private final CatalogSettings settings;
    private final TableCatalog catalog;

    public CatalogIdentity(CatalogSettings settings, TableCatalog catalog) {
        this.settings = settings;
        this.catalog = catalog;
    }

    /**
     * A text that all replicas of a service have, and no service with another catalog. It holds no secret.
     *
     * <p>Two catalogs may have the same settings, as in two Kubernetes namespaces. So the text includes a random id, which
     * the first replica to ask puts in the catalog. It throws if the catalog cannot be reached.
     */
    public String text() {
        CatalogOptions options = new CatalogOptions(settings);
        Map<String, String> properties = options.properties();
        return String.join(
                "\n",
                settings.catalog().name(),
                options.safeUri(),
                properties.getOrDefault(CatalogProperties.WAREHOUSE_LOCATION, ""),
                properties.getOrDefault("prefix", ""),
                properties.getOrDefault("s3.endpoint", ""),
                catalog.notes().getOrAdd("id", UUID.randomUUID().toString()).orElse(""));
    }
}
