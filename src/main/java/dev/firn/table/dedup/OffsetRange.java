package dev.firn.table.dedup;

/**
 * The part of one partition of a source that a batch holds.
 *
 * @param from the offset that the table must be at, or {@link #START} if it must have none
 * @param to the offset after the batch: the next offset to read
 * @param metadata stored with {@code to}
 */
public record OffsetRange(SourceId source, int partition, long from, long to, OffsetMetadata metadata) {
    /** The offset of a partition that the table has nothing from. */
    public static final long START = -1;

    public OffsetRange(SourceId source, int partition, long from, long to) {
        this(source, partition, from, to, OffsetMetadata.NONE);
    }
}
