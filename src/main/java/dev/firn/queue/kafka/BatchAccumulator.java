package dev.firn.queue.kafka;

import dev.firn.dedup.SourceId;
import dev.firn.format.InputFormat;
import dev.firn.ingest.MessageArena;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Gathers one topic's records into batches, from one seek on. Records are copied when they are polled, and until they are
 * submitted they are outside the memory budget.
 *
 * <p>A consumer knows topics only by name, so the topic's id is read before the seek and again after each batch was
 * polled. An id is never used twice, so a batch between two equal answers is not from a topic that took the name over.
 */
final class BatchAccumulator {
    /** Messages that wait for the topic's id and their schemas, and how far each partition was read for them. */
    private record Sealed(MessageArena messages, Map<Integer, Long> ends, CompletableFuture<?> checked) {}

    private final RouteContext context;
    private final TopicAdmin admin;
    private final SourceId source;
    private final InFlightBatches inFlight;
    private final Map<Integer, Long> unsubmittedStarts;

    private MessageArena open = new MessageArena();
    private Map<Integer, Long> openEnds = new HashMap<>();
    private long openedNanos;
    private @Nullable Sealed sealed;
    private long sealedBytes;
    private long sealedNanos;

    /** The consumer must be at {@code starts}. */
    BatchAccumulator(
            RouteContext context,
            TopicAdmin admin,
            SourceId source,
            Map<Integer, Long> starts,
            InFlightBatches inFlight) {
        this.context = context;
        this.admin = admin;
        this.source = source;
        this.unsubmittedStarts = new HashMap<>(starts);
        this.inFlight = inFlight;
        this.sealedNanos = context.ticker().nanos();
    }

    /** Adds what a partition has before {@code end}. That may be no record, if it has only transaction markers. */
    void add(int partition, List<ConsumerRecord<byte[], byte[]>> records, long end) {
        if (open.size() == 0) {
            openedNanos = context.ticker().nanos();
        }
        boolean needsKeys = context.route().metadataColumns();
        for (ConsumerRecord<byte[], byte[]> record : records) {
            int message = open.add(
                    InputFormat.JSON,
                    record.value(),
                    needsKeys ? record.key() : null,
                    partition,
                    record.offset(),
                    record.timestamp());
            String omitted = BoundedDeserializers.reasonIfOmitted(record);
            if (omitted != null) {
                open.setFormat(message, InputFormat.UNREADABLE, omitted, 0);
            }
        }
        openEnds.put(partition, end);
    }

    long heldBytes() {
        return open.chargedBytes() + (sealed == null ? 0 : sealedBytes);
    }

    boolean hasRoom() {
        return open.chargedBytes() < context.batcher().batchBytes();
    }

    /**
     * Submits what is ready and has room, and seals the next batch.
     *
     * @throws CompletionException if a batch's topic or schemas cannot be looked up
     */
    void submitReady() {
        if (sealed != null && sealed.checked().isDone()) {
            sealed.checked().join();
            if (inFlight.submit(source, sealed.messages(), sealed.ends())) {
                sealed = null;
            }
        }
        if (sealed == null && isDue()) {
            seal();
        }
    }

    /** Offsets that move with no row are committed only once an interval, or they would fill the table with snapshots. */
    private boolean isDue() {
        return !openEnds.isEmpty()
                && context.batcher().isReady(open.chargedBytes(), openedNanos)
                && (!hasRoom() || context.intervalHasPassed(sealedNanos) || open.size() > open.tombstones());
    }

    private void seal() {
        // Quiet partitions get an offset too, or records that they later lose to retention would not be missed.
        unsubmittedStarts.forEach(openEnds::putIfAbsent);
        unsubmittedStarts.clear();
        sealedBytes = open.chargedBytes();
        CompletableFuture<?> resolved = context.values().resolve(open);
        sealed = new Sealed(open, openEnds, admin.source(source.name()).thenCompose(now -> {
            if (!now.equals(source)) {
                throw new TopicReplacedException(source.name());
            }
            return resolved;
        }));
        sealedNanos = context.ticker().nanos();
        open = new MessageArena();
        openEnds = new HashMap<>();
    }
}
