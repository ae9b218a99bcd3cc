package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.source.OperationHeader;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.deadletter.OversizedPayloads;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * Gathers one topic's records into batches, from one seek on. Records are copied when they are polled, and until they are
 * submitted they are outside the memory budget.
 *
 * <p>A consumer knows topics only by name, so the topic's id is read before the seek and again after each batch was
 * polled. An id is never used twice, so a batch between two equal answers is not from a topic that took the name over.
 */
final class BatchAccumulator {
    private static final String OVERSIZED =
            "Cannot hold a message of this size: send it in parts, or to a Firn with a larger heap";

    /** Messages that wait for the topic's id and their schemas, and how far each partition was read for them. */
    private record Sealed(MessageArena messages, Map<Integer, ReadPosition> ends, CompletableFuture<?> checked) {}

    private final RouteContext context;
    private final TopicAdmin admin;
    private final SourceId source;
    private final TableName table;
    private final InFlightBatches inFlight;
    private final KnownGaps gaps;
    private final Map<Integer, ReadPosition> unsubmittedStarts;
    private final Map<Integer, CompactionWatch> watches = new HashMap<>();
    // What the table has, or will have once the open batch is stored.
    private final Map<Integer, Long> storedCaughtUpMillis = new HashMap<>();
    // A poll gives no epoch for a partition that has nothing new.
    private final Map<Integer, Integer> leaderEpochs = new HashMap<>();
    private final Set<Integer> atGap = new HashSet<>();

    private final ChangeMode mode;
    private final boolean keepsKeys;
    private MessageArena open;
    private @Nullable TombstoneRetention retention;
    private Map<Integer, ReadPosition> openEnds = new HashMap<>();
    private long openedNanos;
    private @Nullable Sealed sealed;
    private long sealedBytes;
    private long sealedNanos;

    /**
     * The consumer must be at the check's positions.
     *
     * @param upserts whether tombstones may delete rows. If they do only later, a batch with one is read again
     * @param gaps gets the gap at which a partition's records end
     */
    BatchAccumulator(
            RouteContext context,
            TopicAdmin admin,
            OffsetCheck check,
            boolean upserts,
            InFlightBatches inFlight,
            KnownGaps gaps) {
        this.context = context;
        this.admin = admin;
        this.source = check.log().source();
        this.table = context.route().tableOf(source.name());
        this.gaps = gaps;
        this.unsubmittedStarts = check.positions();
        this.inFlight = inFlight;
        this.mode = context.route().mode();
        this.keepsKeys = upserts || !mode.equals(ChangeMode.DEFAULT);
        this.open = newArena();
        this.sealedNanos = context.ticker().nanos();
        this.openedNanos = sealedNanos;
        unsubmittedStarts.forEach((partition, start) -> {
            long caughtUpMillis = start.metadata().caughtUpMillis();
            watches.put(partition, new CompactionWatch(start.offset(), caughtUpMillis, check.startsAfresh(partition)));
            storedCaughtUpMillis.put(partition, caughtUpMillis);
            leaderEpochs.put(partition, start.metadata().leaderEpoch());
        });
        sawLog(check.log());
    }

    /** Takes note of where the log ends, and of how it is compacted. */
    void sawLog(TopicAdmin.LogOffsets log) {
        retention = log.retention().orElse(null);
        watches.forEach((partition, watch) -> {
            Long end = log.ends().get(partition);
            if (end != null) {
                watch.sawLogEnd(end, log.askedMillis());
            }
            if (isDueForRenewal(partition, watch)) {
                endAt(partition, positionAt(watch.next(), partition, watch));
            }
        });
    }

    /**
     * Whether an idle partition's offset is to be committed again, with a later time. After a seek, the route would
     * otherwise seem as far behind as its last record is old. No renewal helps a retention of a few checks.
     */
    private boolean isDueForRenewal(int partition, CompactionWatch watch) {
        return retention != null
                && mayDelete()
                && retention.millis() / 2 > context.checkInterval().toMillis()
                && !atGap.contains(partition)
                && inFlight.committed().getOrDefault(partition, OffsetRange.START) > 0
                && watch.caughtUpMillis() - storedCaughtUpMillis.getOrDefault(partition, 0L) > retention.millis() / 2;
    }

    /** The table may have got its key since the seek, as one does that a template creates. */
    private boolean mayDelete() {
        return keepsKeys
                || context.route().routeBy() != null
                || context.tables()
                        .known(table)
                        .flatMap(OpenTable::lastSeen)
                        .filter(seen -> UpsertKey.isUpsertMode(seen.properties()))
                        .isPresent();
    }

    private ReadPosition positionAt(long offset, int partition, CompactionWatch watch) {
        return new ReadPosition(
                offset,
                new OffsetMetadata(
                        leaderEpochs.getOrDefault(partition, OffsetMetadata.NO_EPOCH),
                        retention == null ? OffsetMetadata.UNKNOWN_TIME : watch.caughtUpMillis(),
                        null));
    }

    private void endAt(int partition, ReadPosition position) {
        openEnds.put(partition, position);
        storedCaughtUpMillis.merge(partition, position.metadata().caughtUpMillis(), Math::max);
    }

    /** Adds what a partition has before {@code end}, or before a gap. That may be no record, if it has only transaction markers. */
    void add(int partition, List<ConsumerRecord<ByteBuffer, ByteBuffer>> records, OffsetAndMetadata end) {
        if (atGap.contains(partition)) {
            return;
        }
        if (open.size() == 0) {
            openedNanos = context.ticker().nanos();
        }
        end.leaderEpoch().ifPresent(epoch -> leaderEpochs.put(partition, epoch));
        CompactionWatch watch = Objects.requireNonNull(watches.get(partition));
        Gap gap = watch.follow(
                records,
                end.offset(),
                mayDelete() ? retention : null,
                context.ticker().millis());
        ReadPosition position = positionAt(gap == null ? end.offset() : gap.offset(), partition, watch);
        for (int index = 0; index < records.size() && records.get(index).offset() < position.offset(); index++) {
            ConsumerRecord<ByteBuffer, ByteBuffer> record = records.get(index);
            Gap omitted = BoundedDeserializers.gapIfOmitted(
                    record, keepsKeys || context.route().metadataColumns());
            if (omitted == null) {
                add(record);
            } else {
                gap = omitted;
                position = position.backTo(record.offset());
            }
        }
        endAt(partition, position);
        if (gap != null) {
            gaps.add(partition, gap);
            atGap.add(partition);
        }
    }

    /** Whether a partition has met a gap, and all that was polled before it is submitted. */
    boolean hasEndedAtGap() {
        return !atGap.isEmpty() && sealed == null && openEnds.isEmpty();
    }

    private void add(ConsumerRecord<ByteBuffer, ByteBuffer> record) {
        boolean keyIsColumn = context.route().metadataColumns();
        boolean oversized = OversizedPayloads.isCompressed(record.value());
        int message = open.add(
                InputFormat.JSON,
                oversized ? record.value() : framed(record, MessagePart.VALUE),
                keyIsColumn ? record.key() : null,
                record.partition(),
                record.offset(),
                record.timestamp());
        open.setLeaderEpoch(message, record.leaderEpoch().orElse(OffsetMetadata.NO_EPOCH));
        MessageArena keys = open.changes().keys();
        if (keys != null) {
            keys.add(
                    InputFormat.JSON,
                    framed(record, MessagePart.KEY),
                    null,
                    record.partition(),
                    record.offset(),
                    record.timestamp());
        }
        setMode(message, record.headers().lastHeader(OperationHeader.NAME));
        if (oversized) {
            open.setFormat(message, InputFormat.UNREADABLE, OVERSIZED, 0);
        }
    }

    private @Nullable ByteBuffer framed(ConsumerRecord<ByteBuffer, ByteBuffer> record, MessagePart part) {
        return context.values()
                .framed(
                        part == MessagePart.KEY ? record.key() : record.value(),
                        record.headers().lastHeader(part.schemaIdHeader()));
    }

    private void setMode(int message, @Nullable Header header) {
        if (header != null && header.value() != null) {
            try {
                open.changes().setMode(message, OperationHeader.modeOf(OperationHeader.text(header.value()), mode));
            } catch (OperationHeader.InvalidException e) {
                open.setFormat(message, InputFormat.UNREADABLE, e.getMessage(), 0);
            }
        }
    }

    private MessageArena newArena() {
        return new MessageArena(keepsKeys ? MessageChanges.withKeys(mode) : MessageChanges.of(mode));
    }

    long heldBytes() {
        return open.chargedBytes() + (sealed == null ? 0 : sealedBytes);
    }

    boolean hasRoom() {
        return atGap.isEmpty() && open.chargedBytes() < context.batcher().batchBytes();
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
                && (!hasRoom()
                        || context.intervalHasPassed(sealedNanos)
                        || open.size() > (keepsKeys ? 0 : open.tombstones()));
    }

    private void seal() {
        // Quiet partitions get an offset too, or records that they later lose to retention would not be missed.
        unsubmittedStarts.forEach(openEnds::putIfAbsent);
        unsubmittedStarts.clear();
        sealedBytes = open.chargedBytes();
        MessageChanges changes = open.changes();
        MessageArena keys = changes.keys();
        CompletableFuture<?> values = context.values().resolve(open, source.name(), MessagePart.VALUE);
        CompletableFuture<?> resolved = keys == null
                ? values
                : CompletableFuture.allOf(values, context.values().resolve(keys, source.name(), MessagePart.KEY));
        sealed = new Sealed(open, openEnds, admin.describe(source.name()).thenCompose(now -> {
            if (!now.source().equals(source)) {
                throw new TopicReplacedException(source.name());
            }
            if (now.partitions() > 1) {
                changes.setUnordered();
            }
            return resolved;
        }));
        sealedNanos = context.ticker().nanos();
        open = newArena();
        openEnds = new HashMap<>();
    }
}
