package dev.firn.ingest;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** Counts batches once they are acknowledged, so that a rejected one makes no series. */
final class IngestMeters {
    private static final Duration[] BUCKETS = LongStream.of(10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private record Series(
            Counter committed,
            Counter rejected,
            Counter duplicate,
            Counter filtered,
            Counter rescued,
            Counter deleted,
            Counter superseded,
            Counter bytes,
            Timer ack) {}

    private final MeterRegistry registry;
    private final Map<List<String>, Series> series = new ConcurrentHashMap<>();

    IngestMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    void acknowledged(SourceBatch batch, IngestResult result, long duplicateRecords, long tookNanos) {
        String table = batch.table().toString();
        String source = batch.origin().type();
        Series meters = series.computeIfAbsent(List.of(table, source), key -> register(table, source));
        if (!result.duplicate()) {
            meters.committed().increment(result.accepted());
            meters.rejected().increment(result.rejected());
            meters.filtered().increment(result.filtered());
            meters.rescued().increment(result.rescued());
            meters.deleted().increment(result.deleted());
            meters.superseded().increment(result.superseded());
        }
        meters.duplicate().increment((double) duplicateRecords);
        meters.bytes().increment((double) batch.payloadBytes());
        meters.ack().record(tookNanos, TimeUnit.NANOSECONDS);
    }

    void evict(TableName table) {
        series.keySet().removeIf(key -> key.get(0).equals(table.toString()));
    }

    private Series register(String table, String source) {
        Counter bytes = Counter.builder("firn.received")
                .description("Bytes of acknowledged messages, after decompression")
                .baseUnit("bytes")
                .tags("table", table, "source", source)
                .register(registry);
        Timer ack = Timer.builder("firn.ack")
                .description("From having a batch's bytes to acknowledging it")
                .tag("source", source)
                .serviceLevelObjectives(BUCKETS)
                .register(registry);
        return new Series(
                records(table, source, "committed"),
                records(table, source, "rejected"),
                records(table, source, "duplicate"),
                records(table, source, "filtered"),
                ofTable("firn.rescued.records", "Acknowledged records with a value in _rescued", table),
                ofTable("firn.deleted.records", "Acknowledged deletes that were applied", table),
                ofTable("firn.superseded.records", "Acknowledged records that lost to a newer version", table),
                bytes,
                ack);
    }

    private Counter ofTable(String name, String description, String table) {
        return Counter.builder(name)
                .description(description)
                .tag("table", table)
                .register(registry);
    }

    private Counter records(String table, String source, String outcome) {
        return Counter.builder("firn.records")
                .description("Acknowledged records")
                .tags("table", table, "source", source, "outcome", outcome)
                .register(registry);
    }
}
