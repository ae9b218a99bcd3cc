package dev.firn.dedup;

/**
 * The part of one partition of a source that a batch holds.
 *
 * @param from the offset that the table must be at, or {@link #START} if it must have none
 * @param to the offset after the batch: the next offset to read
 */
public record OffsetRange(SourceId source, int partition, long from, long to) {
    /** The offset of a partition that the table has nothing from. */
    public static final long START = -1;
}
