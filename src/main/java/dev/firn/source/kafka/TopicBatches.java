package dev.firn.source.kafka;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.Destination;
import dev.firn.source.driver.PolledBatch;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import io.micrometer.core.instrument.Counter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Cuts one topic's gathered records into batches, and keeps count of the offsets that are submitted and committed. Each
 * batch begins at the offsets where the one before it ends.
 */
final class TopicBatches {
    /** A message that does not fit in memory even alone, and so becomes a dead letter when it is read again. */
    private record Oversized(long offset, String reason) {}

    private final RouteContext context;
    private final TableName table;
    private final Counter skippedTombstones;
    private final Map<Integer, Long> committed = new HashMap<>();
    private final Map<Integer, Long> submitted = new HashMap<>();
    private final Map<Integer, Oversized> oversizedByPartition = new HashMap<>();

    TopicBatches(RouteContext context, String topic, TableName table) {
        this.context = context;
        this.table = table;
        this.skippedTombstones = context.health().tombstones(RouteContext.SOURCE, topic);
    }

    /** Begins anew at the table's offsets. */
    void restartAt(Map<Integer, Long> offsets) {
        committed.clear();
        committed.putAll(offsets);
        submitted.clear();
        submitted.putAll(offsets);
    }

    /** A live view of the table's offsets, as far as this replica knows them. */
    Map<Integer, Long> committed() {
        return committed;
    }

    /** The next batch of these records: all that are not submitted, or as many as the driver and the destination allow. */
    PolledBatch next(SealedRecords records, int maxMessages, Destination destination) {
        MessageArena all = records.messages();
        int from = records.firstUnsubmitted();
        int limit = (int) Math.min((long) from + maxMessages, all.size());
        for (int message = from; message < limit && !oversizedByPartition.isEmpty(); message++) {
            Oversized oversized = oversizedByPartition.get(all.partition(message));
            if (oversized != null && oversized.offset() == all.offset(message)) {
                all.reject(message, oversized.reason());
            }
        }
        int to = destination.endOfBatch(all, from, limit);
        MessageArena messages = all.slice(from, to);
        Map<Integer, ReadPosition> ends = to == all.size() ? records.ends() : endsOf(messages, records.ends());
        List<OffsetRange> ranges = new ArrayList<>();
        ends.forEach((partition, end) -> {
            long start = submitted.getOrDefault(partition, OffsetRange.START);
            ranges.add(new OffsetRange(records.source(), partition, start, end.offset(), end.metadata()));
        });
        return new Batch(new Unsubmitted(records, messages), ranges);
    }

    /** The position after each partition's last message, for some of the records that were read up to {@code readEnds}. */
    private static Map<Integer, ReadPosition> endsOf(MessageArena messages, Map<Integer, ReadPosition> readEnds) {
        Map<Integer, ReadPosition> ends = new HashMap<>();
        for (int message = 0; message < messages.size(); message++) {
            int partition = messages.partition(message);
            ends.put(partition, Objects.requireNonNull(readEnds.get(partition)).backTo(messages.offset(message) + 1));
        }
        return ends;
    }

    /** A batch's messages, and the records that they were cut from. */
    private record Unsubmitted(SealedRecords records, MessageArena messages) {}

    /** Lets go of its messages when it is submitted, so that they leave the heap as soon as they are decoded. */
    private final class Batch implements PolledBatch {
        private final SourceId source;
        private final List<OffsetRange> ranges;
        private final int size;
        private final int tombstones;
        private final int rejections;
        private final int firstPartition;
        private final long firstOffset;
        private final long bytes;
        private final long largeBytes;
        private @Nullable Unsubmitted unsubmitted;

        Batch(Unsubmitted unsubmitted, List<OffsetRange> ranges) {
            MessageArena messages = unsubmitted.messages();
            this.unsubmitted = unsubmitted;
            this.source = unsubmitted.records().source();
            this.ranges = ranges;
            this.size = messages.size();
            this.tombstones = messages.tombstones();
            this.rejections = messages.rejections().size();
            this.firstPartition = size == 0 ? 0 : messages.partition(0);
            this.firstOffset = size == 0 ? 0 : messages.offset(0);
            this.bytes = messages.chargedBytes();
            boolean isLarge = rejections > 0
                    || messages.heldBytes() > 2 * context.limits().batchBytes();
            this.largeBytes = isLarge ? messages.heldBytes() : 0;
        }

        @Override
        public int size() {
            return size;
        }

        @Override
        public long bytes() {
            return bytes;
        }

        @Override
        public long largeBytes() {
            return largeBytes;
        }

        @Override
        public Pace pace() {
            return Pace.LINGER_AS_ROWS;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace pace) {
            return new SourceBatch(
                    table,
                    new TopicOrigin(source, context.route().metadataColumns()),
                    context.ticker().instant(),
                    Objects.requireNonNull(unsubmitted).messages(),
                    Map.of(),
                    ranges,
                    ErrorPolicy.DEAD_LETTER,
                    pace);
        }

        @Override
        public void submitted() {
            Objects.requireNonNull(unsubmitted).records().markSubmitted(size);
            unsubmitted = null;
            ranges.forEach(range -> submitted.put(range.partition(), range.to()));
        }

        @Override
        public void stored(IngestResult result) {
            ranges.forEach(range -> committed.put(range.partition(), range.to()));
            skippedTombstones.increment(tombstones);
            OffsetCheck.recordFeed(source, table, context.tables(), context.lookups());
        }

        @Override
        public boolean reject(String reason) {
            if (rejections + tombstones == size) {
                return false;
            }
            oversizedByPartition.put(firstPartition, new Oversized(firstOffset, reason));
            return true;
        }
    }
}
