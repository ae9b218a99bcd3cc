package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.transform.MessageHeaders;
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
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Gathers one topic's records, from one seek on. Records are copied when they are polled, and until they are submitted they
 * are outside the memory budget.
 *
 * <p>A consumer knows topics only by name, and a topic may be deleted and created again under it. So the topic's id is read
 * before the seek, and again after each batch was polled. If both are equal, the batch is from the right topic.
 */
final class BatchAccumulator {
    private static final String OVERSIZED =
            "Cannot hold a message of this size: send it in parts, or to a Firn with a larger heap";

    private final RouteContext context;
    private final TopicAdmin admin;
    private final SourceId source;
    private final TableName table;
    private final Map<Integer, Long> committed;
    private final KnownGaps gaps;
    private final Map<Integer, ReadPosition> unsubmittedStarts;
    private final Map<Integer, CompactionWatch> watches = new HashMap<>();
    // For each partition, the last time at which it was caught up, as the table will have it once the open batch is
    // stored.
    private final Map<Integer, Long> storedCaughtUpMillis = new HashMap<>();
    // The last epoch of each partition, as a poll gives none for a partition that has nothing new.
    private final Map<Integer, Integer> leaderEpochs = new HashMap<>();
    private final Set<Integer> atGap = new HashSet<>();

    private final ChangeMode mode;
    private final boolean keepsKeys;
    private MessageArena open;
    private @Nullable TombstoneRetention retention;
    private Map<Integer, ReadPosition> openEnds = new HashMap<>();
    private long openedNanos;
    private @Nullable SealedRecords sealed;
    private long sealedNanos;

    /**
     * The consumer must be at the check's positions.
     *
     * @param upserts whether tombstones may delete rows, so that message keys must be kept. If the table gets its key
     *     only later, a batch with a tombstone is sent back and read again
     * @param committed a live view of the table's offsets
     * @param gaps gets the gap at which a partition's records end
     */
    BatchAccumulator(
            RouteContext context,
            TopicAdmin admin,
            OffsetCheck check,
            boolean upserts,
            Map<Integer, Long> committed,
            KnownGaps gaps) {
        this.context = context;
        this.admin = admin;
        this.source = check.log().source();
        this.table = context.route().tableOf(source.name());
        this.gaps = gaps;
        this.unsubmittedStarts = check.positions();
        this.committed = committed;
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
     * Whether an idle partition's offset must be committed again, with a later time at which it was caught up. Otherwise
     * the route would seem, after a seek, to be as far behind as its last record is old, and so to have missed tombstones.
     * If tombstones are kept for only two check intervals or less, no renewal would come in time, and none is made.
     */
    private boolean isDueForRenewal(int partition, CompactionWatch watch) {
        return retention != null
                && mayDelete()
                && retention.millis() / 2 > context.checkInterval().toMillis()
                && !atGap.contains(partition)
                && committed.getOrDefault(partition, OffsetRange.START) > 0
                && watch.caughtUpMillis() - storedCaughtUpMillis.getOrDefault(partition, 0L) > retention.millis() / 2;
    }

    /** Whether a tombstone could delete a row. The table may have got its key since the seek, as from a template. */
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

    /**
     * Adds a partition's records up to {@code end}, or up to a gap. There may be none, as transaction markers move the
     * offset too.
     */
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
        boolean keepsHeaders = context.mayReadHeaders(source.name());
        ReadPosition position = positionAt(gap == null ? end.offset() : gap.offset(), partition, watch);
        for (int index = 0; index < records.size() && records.get(index).offset() < position.offset(); index++) {
            ConsumerRecord<ByteBuffer, ByteBuffer> record = records.get(index);
            Gap omitted = BoundedDeserializers.gapIfOmitted(
                    record, keepsKeys || context.route().metadataColumns());
            if (omitted == null) {
                add(record, keepsHeaders);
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

    private void add(ConsumerRecord<ByteBuffer, ByteBuffer> record, boolean keepsHeaders) {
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
        addHeaders(message, record.headers(), keepsHeaders);
        if (oversized) {
            open.setFormat(message, InputFormat.UNREADABLE, OVERSIZED, 0);
        }
    }

    private void addHeaders(int message, Headers sent, boolean areKept) {
        if (!sent.iterator().hasNext()) {
            return;
        } else if (!areKept || BoundedDeserializers.lacksHeaders(sent)) {
            open.dropHeaders();
            return;
        }
        MessageHeaders headers = new MessageHeaders();
        sent.forEach(header -> headers.add(header.key(), header.value()));
        open.setHeaders(message, headers);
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
        return open.chargedBytes() + (sealed == null ? 0 : sealed.bytes());
    }

    boolean hasRoom() {
        return atGap.isEmpty()
                && context.consumers().ifAllHad(open.chargedBytes())
                        < context.limits().batchBytes();
    }

    /** The records to submit next. The open ones are sealed when they are due, and all earlier ones are submitted. */
    @Nullable
    SealedRecords sealIfDue() {
        if (sealed == null && isDue()) {
            seal();
        }
        return sealed;
    }

    /** Offsets that move with no row are committed only once an interval, or they would fill the table with snapshots. */
    private boolean isDue() {
        return !openEnds.isEmpty()
                && context.limits().isReady(context.consumers().ifAllHad(open.chargedBytes()), openedNanos)
                && (!hasRoom()
                        || context.intervalHasPassed(sealedNanos)
                        || open.size() > (keepsKeys ? 0 : open.tombstones()));
    }

    private void seal() {
        // A partition with no records gets an offset too. Without one, nobody would notice if retention later deleted
        // records before they were read.
        unsubmittedStarts.forEach(openEnds::putIfAbsent);
        unsubmittedStarts.clear();
        long bytes = open.chargedBytes();
        MessageChanges changes = open.changes();
        MessageArena keys = changes.keys();
        CompletableFuture<?> values = context.values().resolve(open, source.name(), MessagePart.VALUE);
        CompletableFuture<?> resolved = keys == null
                ? values
                : CompletableFuture.allOf(values, context.values().resolve(keys, source.name(), MessagePart.KEY));
        CompletableFuture<?> checked = admin.describe(source.name()).thenCompose(now -> {
            if (!now.source().equals(source)) {
                throw new TopicReplacedException(source.name());
            }
            if (now.partitions() > 1) {
                changes.setUnordered();
            }
            return resolved;
        });
        sealed = new SealedRecords(source, open, openEnds, bytes, checked, () -> sealed = null);
        sealedNanos = context.ticker().nanos();
        open = newArena();
        openEnds = new HashMap<>();
    }
}
