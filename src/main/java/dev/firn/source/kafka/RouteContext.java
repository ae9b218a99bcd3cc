package dev.firn.source.kafka;

import dev.firn.ingest.IngestService;
import dev.firn.record.transform.MessageHeaders;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.routing.Routers;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import java.time.Duration;
import java.util.concurrent.Executor;

/**
 * What all topics of a route share, whichever consumer reads them.
 *
 * @param lookups for calls that may hang, which the polling thread must not make
 */
record RouteContext(
        KafkaRoute route,
        ValueDeserializer values,
        OpenTables tables,
        RoutedTables routedTables,
        Executor lookups,
        IngestService ingest,
        Routers routers,
        SourceLimits limits,
        RouteConsumers consumers,
        RouteHealthIndicator health,
        Duration checkInterval) {
    /** The kind of source in a table's offsets, and the {@code source} label of metrics. */
    static final String SOURCE = TopicOrigin.TYPE;

    Ticker ticker() {
        return limits.ticker();
    }

    boolean intervalHasPassed(long sinceNanos) {
        return ticker().hasElapsed(sinceNanos, checkInterval);
    }

    /** If a table's transform comes to read headers only later, a batch that lacks them is sent back and read again. */
    boolean mayReadHeaders(String topic) {
        return route.routeBy() != null
                || tables.known(route.tableOf(topic))
                        .flatMap(OpenTable::lastSeen)
                        .map(seen -> MessageHeaders.mayBeReadBy(seen.properties()))
                        .orElse(true);
    }
}
