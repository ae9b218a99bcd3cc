package dev.firn.queue.kafka;

import dev.firn.dedup.SourceId;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * One unbroken reading of a topic, from a seek on. It gathers records, and proves whose they are before it ships them.
 * A consumer knows topics only by name, so the id is read before the seek and again after each haul was polled: as ids
 * never return, a haul between two equal answers is from that topic and no successor.
 */
final class BatchAccumulator {
    private record Sealed(Haul haul, CompletableFuture<ValueDeserializer.Reader> reader) {}

    private final RouteContext context;
    private final TopicAdmin cluster;
    private final SourceId source;
    private final InFlightBatches outbox;
    private final Map<Integer, Long> starts;
    private final boolean lacksColumns;
    private Haul gathering = new Haul();
    private @Nullable Sealed sealed;
    private long sealedNanos = System.nanoTime();
    private boolean begun;

    /** The consumer must be at {@code starts}. */
    BatchAccumulator(
            RouteContext context,
            TopicAdmin cluster,
            OffsetCheck survey,
            Map<Integer, Long> starts,
            InFlightBatches outbox) {
        this.context = context;
        this.cluster = cluster;
        this.source = survey.log().source();
        this.lacksColumns = survey.lacksColumns();
        this.starts = starts;
        this.outbox = outbox;
    }

    void add(int partition, List<ConsumerRecord<byte[], byte[]>> records, long end) {
        gathering.add(partition, records, end);
    }

    long heldBytes() {
        return gathering.bytes() + (sealed == null ? 0 : sealed.haul().bytes());
    }

    boolean hasRoom() {
        return gathering.bytes() < context.batcher().batchBytes();
    }

    /**
     * Ships what is ready, and returns whether the flow goes on.
     *
     * @throws java.util.concurrent.CompletionException if a haul's topic or schemas cannot be looked up
     */
    boolean step() {
        if (sealed != null && sealed.reader().isDone()) {
            ValueDeserializer.Reader reader = sealed.reader().join();
            if (!outbox.ship(source, sealed.haul(), reader)) {
                return true;
            }
            sealed = null;
            if (lacksColumns) {
                return false;
            }
        }
        if (sealed == null && isDue()) {
            // Positions alone create a table, which can then be given its metadata columns before any row.
            seal(lacksColumns ? new Haul() : gathering);
        }
        return true;
    }

    /** Positions that move with no row are committed once an interval, lest they fill the table with snapshots. */
    private boolean isDue() {
        return !gathering.ends().isEmpty()
                && context.batcher().isReady(gathering.bytes(), gathering.sinceNanos())
                && (!hasRoom() || context.intervalHasPassed(sealedNanos) || gathering.hasValues());
    }

    private void seal(Haul haul) {
        if (!begun) {
            // Quiet partitions get a position too, or records that they later lose to retention would not be missed.
            starts.forEach(haul.ends()::putIfAbsent);
            begun = true;
        }
        CompletableFuture<ValueDeserializer.Reader> reader = context.values().prepare(haul.records());
        sealed = new Sealed(haul, cluster.source(source.name()).thenCompose(now -> {
            if (!now.equals(source)) {
                throw new TopicReplacedException(source.name());
            }
            return reader;
        }));
        sealedNanos = System.nanoTime();
        gathering = new Haul();
    }
}
