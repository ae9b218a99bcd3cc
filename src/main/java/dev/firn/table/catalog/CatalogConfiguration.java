package dev.firn.table.catalog;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.manifest.ManifestReblocker;
import java.util.Optional;
import org.apache.iceberg.catalog.Catalog;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The configured catalog, as Firn writes to it and as Iceberg's own interface for reading. */
@Configuration(proxyBeanMethods = false)
class CatalogConfiguration {
    @Bean
    BaseTableCatalog tableCatalog(
            CatalogSettings settings,
            DurabilityService durability,
            ManifestReblocker blocks,
            Ticker ticker,
            Optional<Relocator> relocator) {
        return BaseTableCatalog.open(settings, durability, blocks, ticker, relocator);
    }

    @Bean(destroyMethod = "")
    Catalog catalog(BaseTableCatalog store) {
        return store.catalog();
    }
}
