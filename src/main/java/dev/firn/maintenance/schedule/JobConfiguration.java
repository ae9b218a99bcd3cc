package dev.firn.maintenance.schedule;

import dev.firn.table.journal.JobStore;
import dev.firn.table.journal.TableHolders;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Provides the store of jobs, if the replicas have one. */
@Configuration(proxyBeanMethods = false)
class JobConfiguration {
    @Bean
    @Nullable
    JobStore jobStore(TableHolders holders) {
        return holders.jobs().orElse(null);
    }
}
