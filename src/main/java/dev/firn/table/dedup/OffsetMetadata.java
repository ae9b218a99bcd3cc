package dev.firn.table.dedup;

import org.jspecify.annotations.Nullable;

/**
 * What a table keeps beside an offset, by which a later reader tells whether the log still follows on from it.
 *
 * @param leaderEpoch no record before the offset has a higher one; or {@link #NO_EPOCH}
 * @param caughtUpMillis no delete at or after the offset that concerns the table's rows is older than this epoch
 *     millisecond; or {@link #UNKNOWN_TIME}
 * @param routing set in a table that gets only the records which a field's value sends to it
 */
public record OffsetMetadata(
        int leaderEpoch, long caughtUpMillis, @Nullable Routing routing) {
    public static final int NO_EPOCH = -1;
    public static final long UNKNOWN_TIME = 0;
    public static final OffsetMetadata NONE = new OffsetMetadata(NO_EPOCH, UNKNOWN_TIME, null);

    /** The table from whose offsets the log is read, and the {@code route-by} field. */
    public record Routing(String base, String field) {}

    public OffsetMetadata withCaughtUp(long millis) {
        return new OffsetMetadata(leaderEpoch, millis, routing);
    }

    public OffsetMetadata withRouting(@Nullable Routing rule) {
        return new OffsetMetadata(leaderEpoch, caughtUpMillis, rule);
    }

    /** Whether a record of this epoch was written after all that the table has, whatever its offset. */
    public boolean precedes(int epoch) {
        return leaderEpoch != NO_EPOCH && epoch > leaderEpoch;
    }
}
