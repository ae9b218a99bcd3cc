package dev.firn.dedup;

/**
 * A batch's claim to hold all that one partition of a source has between two positions.
 *
 * @param from the position that the table must be at, or {@link #START} if it must have none
 * @param to the position after the batch: the next offset to read
 */
public record OffsetRange(SourceId source, int partition, long from, long to) {
    /** The position of a partition that the table has nothing from. */
    public static final long START = -1;
}
