package dev.firn.source.postgres;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.model.table.TableFeed;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.source.ListenerRunner;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.RouteReport;
import dev.firn.source.driver.SourceLimits;
import dev.firn.table.catalog.CatalogIdentity;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class PostgresConfiguration {
    @Bean
    ListenerRunner postgresListeners(
            PostgresSettings settings,
            CatalogIdentity identity,
            TableCatalog catalog,
            OpenTables tables,
            TableDdl ddl,
            IngestService ingest,
            DeadLetterQueue deadLetters,
            SourceLimits limits,
            RouteHealthIndicator health) {
        List<PostgresListener> listeners = settings.routes().stream()
                .map(route -> new PostgresContext(
                        route,
                        tables,
                        ddl,
                        ingest,
                        deadLetters,
                        catalog.notes(),
                        limits,
                        ThreadPools.postgresLookups(),
                        settings.checkInterval(),
                        OfBudget.TRANSACTIONS.of(limits.budget())
                                / settings.routes().size()))
                .map(context -> new PostgresListener(context, identity::text, health))
                .toList();
        return new ListenerRunner(PostgresRoute.SOURCE, listeners, limits.ticker());
    }

    /** A stopped mirror may be dropped, as when its source table is gone. */
    @Bean
    TableFeed postgresFeeds(PostgresSettings settings, ObjectProvider<RouteHealthIndicator> health) {
        return (name, table) -> settings.routes().stream()
                .filter(route -> MirrorState.of(table)
                        .filter(state -> state.route().equals(route.id()))
                        .isPresent())
                .flatMap(route -> health.getObject().reports().stream())
                .filter(report -> report.table().equals(name.toString()) && report.state() != RouteReport.State.STOPPED)
                .map(report -> "the route from PostgreSQL's table " + report.topic())
                .findFirst();
    }
}
