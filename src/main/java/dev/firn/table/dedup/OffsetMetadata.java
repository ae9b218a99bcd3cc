package dev.firn.table.dedup;

import org.jspecify.annotations.Nullable;

/**
 * What a table stores beside an offset, so that a later reader can tell whether it is still safe to read on from there.
 *
 * @param leaderEpoch the highest leader epoch of the records before the offset, or {@link #NO_EPOCH}
 * @param caughtUpMillis when the table was last known to be caught up, or {@link #UNKNOWN_TIME}. Each delete that it
 *     has yet to read is newer than this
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
