package dev.firn.source.files;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.model.table.TableFeed;
import dev.firn.runtime.memory.Limits;
import dev.firn.source.ListenerRunner;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.driver.SourceLimits;
import dev.firn.table.catalog.CatalogSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.journal.TableHolders;
import java.util.List;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class FileConfiguration {
    @Bean
    FileContext fileContext(
            OpenTables tables,
            TableDdl ddl,
            IngestService ingest,
            SourceLimits sourceLimits,
            Limits limits,
            CatalogSettings catalog) {
        return new FileContext(
                tables, ddl, ingest, sourceLimits, limits, FileContext.sizesFor(sourceLimits, limits), catalog);
    }

    @Bean
    ListenerRunner fileListeners(
            FileSettings settings, FileContext context, TableHolders holders, RouteHealthIndicator health) {
        List<FileListener> listeners = settings.routes().stream()
                .map(route -> new FileListener(
                        route,
                        context,
                        () -> new FileShare(holders.replica(), holders.replicas()),
                        health.open(FileRoute.SOURCE, route.location(), route.table())))
                .toList();
        return new ListenerRunner(FileRoute.SOURCE, listeners, context.ticker());
    }

    @Bean
    FileRetry fileRetry(OpenTables tables) {
        return new FileRetry(tables);
    }

    @Bean
    FileLoad fileLoad(FileContext context, FileRetry retry, RouteHealthIndicator health) {
        return new FileLoad(context, retry, health);
    }

    /** A route would fill a dropped table again from its files. */
    @Bean
    TableFeed fileFeeds(FileSettings settings) {
        return (name, table) -> settings.routes().stream()
                .filter(route -> route.tableName().equals(name))
                .map(route -> "the route from the files at " + route.location())
                .findFirst();
    }
}
