package dev.firn.catalog;

import dev.firn.durability.DurabilityService;
import dev.firn.manifest.ManifestBlocks;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The configured catalog, as Firn writes to it and as Iceberg's own interface for reading. */
@Configuration(proxyBeanMethods = false)
class CatalogConfiguration {
    @Bean
    CatalogStore tableStore(
            CatalogSettings settings, DurabilityService durability, ManifestBlocks blocks, Clock clock) {
        return CatalogStore.open(settings, durability, blocks, clock);
    }

    @Bean(destroyMethod = "")
    Catalog catalog(CatalogStore store) {
        return store.catalog();
    }
}
