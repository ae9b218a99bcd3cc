package dev.firn.catalog;

import dev.firn.durability.DurabilityService;
import dev.firn.manifest.ManifestReblocker;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The configured catalog, as Firn writes to it and as Iceberg's own interface for reading. */
@Configuration(proxyBeanMethods = false)
class CatalogConfiguration {
    @Bean
    BaseTableCatalog tableCatalog(
            CatalogSettings settings, DurabilityService durability, ManifestReblocker blocks, Clock clock) {
        return BaseTableCatalog.open(settings, durability, blocks, clock);
    }

    @Bean(destroyMethod = "")
    Catalog catalog(BaseTableCatalog store) {
        return store.catalog();
    }
}
