package dev.firn.queue.kafka;

import dev.firn.queue.RouteHealthIndicator;
import dev.firn.queue.SourceBatcher;
import java.time.Duration;

/** What all topics of a route share, whichever consumer reads them. */
record RouteContext(
        KafkaRoute route,
        ValueDeserializer values,
        OffsetLoader surveyor,
        SourceBatcher batcher,
        RouteHealthIndicator health,
        Duration checkInterval) {
    /** The kind of source in a table's positions, and the {@code source} label of metrics. */
    static final String SOURCE = "kafka";

    boolean intervalHasPassed(long sinceNanos) {
        return System.nanoTime() - sinceNanos >= checkInterval.toNanos();
    }
}
