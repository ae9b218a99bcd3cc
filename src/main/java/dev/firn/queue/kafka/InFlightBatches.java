package dev.firn.queue.kafka;

import dev.firn.concurrent.Backoff;
import dev.firn.concurrent.Futures;
import dev.firn.dedup.OffsetRange;
import dev.firn.dedup.SourceId;
import dev.firn.ingest.IngestResult;
import dev.firn.ingest.SourceBatch;
import dev.firn.memory.BudgetFullException;
import dev.firn.memory.TooLargeException;
import dev.firn.queue.SourceBatcher;
import dev.firn.table.TableName;
import io.micrometer.core.instrument.Counter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * One topic's deliveries to one table. Each begins where the one before it ends, so many may be in flight: if one is
 * not stored, the table's fence refuses those after it.
 */
final class InFlightBatches {
    private record Shipment(Parcel parcel, List<OffsetRange> offsetRanges, CompletableFuture<IngestResult> result) {}

    private final RouteContext context;
    private final SourceBatcher batcher;
    private final TableName table;
    private final Counter tombstones;
    private final Deque<Shipment> inFlight = new ArrayDeque<>();
    private final Map<Integer, Long> committed = new HashMap<>();
    private final Map<Integer, Long> submitted = new HashMap<>();
    private final Map<Integer, Parcel.Oversized> oversized = new HashMap<>();
    private final Backoff forMemory = new Backoff();
    private long inFlightBytes;
    private long maxRecords = Integer.MAX_VALUE;
    private boolean urgent;

    InFlightBatches(RouteContext context, String topic, TableName table) {
        this.context = context;
        this.batcher = context.batcher();
        this.table = table;
        this.tombstones = context.health().tombstones(RouteContext.SOURCE, topic);
    }

    /** Begins anew at the table's positions. The first delivery will not wait, as its records have waited already. */
    void restartAt(Map<Integer, Long> positions) {
        committed.clear();
        committed.putAll(positions);
        submitted.clear();
        submitted.putAll(positions);
        urgent = true;
    }

    /** The table's positions, as far as this replica knows. */
    Map<Integer, Long> committed() {
        return committed;
    }

    boolean isEmpty() {
        return inFlight.isEmpty();
    }

    /** Submits as much of a haul as there is room for, and returns whether that was all of it. */
    boolean ship(SourceId source, Haul haul, ValueDeserializer.Reader reader) {
        while (inFlightBytes <= batcher.windowBytes() && forMemory.isOver()) {
            List<ConsumerRecord<byte[], byte[]>> left = haul.records();
            int count = (int) Math.min(maxRecords, left.size());
            boolean last = count == left.size();
            Parcel parcel =
                    new Parcel(left.subList(0, count), reader, context.route().metadataColumns(), oversized);
            Shipment shipment = submit(source, parcel, last ? haul.ends() : parcel.ends);
            Throwable failure = Futures.of(shipment.result());
            if (failure instanceof BudgetFullException) {
                forMemory.failed();
            } else if (!makeSmaller(parcel, failure)) {
                track(shipment);
                haul.dropFirst(count);
                if (last) {
                    return true;
                }
            }
        }
        flush();
        return false;
    }

    /** Whether the oldest delivery has its outcome. */
    boolean canSettle() {
        return !inFlight.isEmpty() && inFlight.getFirst().result().isDone();
    }

    /** Takes out the oldest delivery, which must have its outcome, and returns its failure if it had one. */
    @Nullable
    Throwable settle() {
        Shipment shipment = inFlight.removeFirst();
        inFlightBytes -= shipment.parcel().bytes();
        Throwable failure = Futures.of(shipment.result());
        if (failure == null) {
            shipment.offsetRanges().forEach(advance -> committed.put(advance.partition(), advance.to()));
            tombstones.increment(shipment.parcel().tombstones());
            forMemory.reset();
        }
        // Once smaller, the delivery is as good as one that only lacked room.
        return makeSmaller(shipment.parcel(), failure) ? new BudgetFullException() : failure;
    }

    void flush() {
        batcher.flush(table);
    }

    private Shipment submit(SourceId source, Parcel parcel, Map<Integer, Long> ends) {
        List<OffsetRange> offsetRanges = new ArrayList<>();
        ends.forEach((partition, to) -> {
            long from = submitted.getOrDefault(partition, OffsetRange.START);
            if (from != to) {
                offsetRanges.add(new OffsetRange(source, partition, from, to));
            }
        });
        SourceBatch sourceBatch = new SourceBatch(
                table,
                batcher.origin(
                        RouteContext.SOURCE, (message, record) -> parcel.describe(source.name(), message, record)),
                urgent ? SourceBatch.Mode.URGENT_QUEUE : SourceBatch.Mode.QUEUE,
                parcel.messages,
                Map.of(),
                offsetRanges,
                parcel.refusals);
        return new Shipment(parcel, offsetRanges, batcher.submit(parcel.bytes(), memory -> sourceBatch));
    }

    private void track(Shipment shipment) {
        inFlight.add(shipment);
        inFlightBytes += shipment.parcel().bytes();
        shipment.offsetRanges().forEach(advance -> submitted.put(advance.partition(), advance.to()));
        maxRecords = Math.min(Integer.MAX_VALUE, 2 * maxRecords);
        forMemory.reset();
        urgent = false;
    }

    /** If the parcel was too large, sees to it that its records are next sent in halves, or one alone as refused. */
    private boolean makeSmaller(Parcel parcel, @Nullable Throwable failure) {
        if (!(failure instanceof TooLargeException)) {
            return false;
        }
        if (parcel.messages.size() > 1) {
            maxRecords = ((long) parcel.messages.size() + parcel.tombstones()) / 2;
            return true;
        }
        if (parcel.messages.size() == parcel.refusals.size()) {
            return false;
        }
        Parcel.Oversized record = parcel.firstAsOversized(Futures.describe(failure));
        oversized.put(record.partition(), record);
        return true;
    }
}
