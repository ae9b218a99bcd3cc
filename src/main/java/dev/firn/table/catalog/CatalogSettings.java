package dev.firn.table.catalog;

import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Where the catalog and the warehouse are.
 *
 * @param dataDir home of the embedded catalog and warehouse
 */
@ConfigurationProperties("firn")
public record CatalogSettings(
        @DefaultValue("./firn-data") String dataDir,
        @DefaultValue Named catalog) {
    /**
     * A catalog as Iceberg describes one.
     *
     * @param properties Iceberg's own catalog properties; without any, the catalog is the embedded one
     */
    public record Named(
            @DefaultValue("firn") String name, @DefaultValue Map<String, String> properties) {
        public Named {
            if (name.isBlank()) {
                throw new IllegalArgumentException("Invalid firn.catalog.name '': give a name, or leave it unset");
            }
        }

        /** Leaves out the values, among which are passwords and keys. */
        @Override
        public String toString() {
            return name + properties.keySet();
        }
    }

    /** The catalog's properties with Firn's defaults, for a client of the object store. They hold secrets. */
    public Map<String, String> storeProperties() {
        return new CatalogOptions(this).properties();
    }

    /** The same for a store's own properties, whose names may be spelt as those of a catalog may. */
    public static Map<String, String> storeProperties(Map<String, String> given) {
        return CatalogOptions.normalized(given);
    }

    public CatalogSettings {
        if (dataDir.isBlank()) {
            throw new IllegalArgumentException("Invalid firn.data-dir '': give a directory, or leave it unset");
        }
    }
}
