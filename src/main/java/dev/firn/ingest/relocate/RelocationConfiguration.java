package dev.firn.ingest.relocate;

import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.catalog.Relocator;
import dev.firn.table.journal.JournalSettings;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Gives the catalog a relocator, if the operator has asked for one. */
@Configuration(proxyBeanMethods = false)
class RelocationConfiguration {
    /**
     * What the start does with a data directory that was moved or copied.
     *
     * @param relocate whether the directory becomes that of its new path; otherwise the start stops
     */
    @ConfigurationProperties("firn")
    record RelocationSettings(@DefaultValue("false") boolean relocate) {}

    @Bean
    @Nullable
    Relocator relocator(
            RelocationSettings settings,
            DurabilityService durability,
            ManifestSettings manifests,
            JournalSettings journal) {
        return settings.relocate() ? new DirectoryRelocator(durability, manifests, journal) : null;
    }
}
