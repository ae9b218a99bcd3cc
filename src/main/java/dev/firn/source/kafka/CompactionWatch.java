package dev.firn.source.kafka;

import dev.firn.table.dedup.OffsetMetadata;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether compaction may have taken a delete out of one partition before it was read.
 *
 * <p>A removed tombstone leaves its offset empty, but so do overwritten values and transactions. Kafka keeps a tombstone
 * for {@code delete.retention.ms} from the moment at which it removes the key's earlier values. So an empty offset is
 * harmless if, no longer ago than that, the reader began or had read all that the log then held.
 */
final class CompactionWatch {
    /** Where the log ended at some time. */
    private record LogEnd(long offset, long millis) {}

    private final long startOffset;
    private final boolean startsAfresh;
    private long next;
    private long caughtUpMillis;
    private @Nullable LogEnd awaited;

    /** {@code startsAfresh} says that the table has nothing from before {@code offset}. */
    CompactionWatch(long offset, long caughtUpMillis, boolean startsAfresh) {
        this.startOffset = offset;
        this.startsAfresh = startsAfresh;
        this.next = offset;
        this.caughtUpMillis = caughtUpMillis;
    }

    /** As {@link OffsetMetadata#caughtUpMillis}, for the offset up to which the partition was read. */
    long caughtUpMillis() {
        return caughtUpMillis;
    }

    /** The offset up to which the partition was read. */
    long next() {
        return next;
    }

    void sawLogEnd(long offset, long millis) {
        if (awaited == null) {
            awaited = new LogEnd(offset, millis);
            moveTo(next);
        }
    }

    /**
     * Follows the records of a poll, which ends before {@code end}, as far as the first gap.
     *
     * @param retention null if no delete can be missed
     */
    @Nullable
    Gap follow(
            List<? extends ConsumerRecord<?, ?>> records,
            long end,
            @Nullable TombstoneRetention retention,
            long nowMillis) {
        // One poll shows one state of the log, in which a removed tombstone's values are removed too.
        TombstoneRetention limit = startsAfresh && next == startOffset ? null : retention;
        for (ConsumerRecord<?, ?> record : records) {
            Gap gap = gapBefore(record.offset(), limit, nowMillis);
            if (gap != null) {
                return gap;
            }
            // What follows a record was written after it.
            if (record.timestamp() <= nowMillis) {
                caughtUpMillis = Math.max(caughtUpMillis, record.timestamp());
            }
            moveTo(record.offset() + 1);
        }
        Gap gap = gapBefore(end, limit, nowMillis);
        if (gap == null) {
            moveTo(end);
        }
        return gap;
    }

    private @Nullable Gap gapBefore(long present, @Nullable TombstoneRetention retention, long nowMillis) {
        return present > next && retention != null && nowMillis - caughtUpMillis > retention.millis()
                ? Gap.compacted(next, present, retention)
                : null;
    }

    private void moveTo(long offset) {
        next = offset;
        if (awaited != null && next >= awaited.offset()) {
            caughtUpMillis = Math.max(caughtUpMillis, awaited.millis());
            awaited = null;
        }
    }
}
