package dev.firn.source.kafka;

import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.Metric;

/** Tells whether a consumer is receiving. A large response takes many reads, and the polls that make them return no records. */
final class IncomingBytes {
    private final Metric total;
    private Object lastTotal;

    IncomingBytes(Consumer<?, ?> consumer) {
        this.total = consumer.metrics().values().stream()
                .filter(metric -> metric.metricName().group().equals("consumer-metrics")
                        && metric.metricName().name().equals("incoming-byte-total"))
                .findAny()
                .orElseThrow();
        this.lastTotal = total.metricValue();
    }

    /** Whether any have come since the last call. */
    boolean haveCome() {
        Object before = lastTotal;
        lastTotal = total.metricValue();
        return !before.equals(lastTotal);
    }
}
