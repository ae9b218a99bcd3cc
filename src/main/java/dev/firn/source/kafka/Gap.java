package dev.firn.source.kafka;

/**
 * Why a partition cannot be read on from an offset without a loss.
 *
 * @param reason follows the words "in partition 0"
 * @param resumeOffset where an operator who accepts the loss goes on
 */
record Gap(long offset, String reason, long resumeOffset) {
    static Gap rolledBack(long offset) {
        return new Gap(offset, "a rollback of the table has removed rows from before offset " + offset, offset);
    }

    static Gap deleted(long offset, long logStart) {
        return new Gap(
                offset,
                "offsets %d to %d were deleted before they were read".formatted(offset, logStart - 1),
                logStart);
    }

    /** The broker has said where its log parts from the one that was read. */
    static Gap diverged(long offset, long divergentOffset) {
        return new Gap(
                offset,
                "the table is at offset %d, but the log has lost its end, and has other records from offset %d on"
                        .formatted(offset, divergentOffset),
                divergentOffset);
    }

    /** The log was cut, and may have grown again before it was seen to end at {@code logEnd}. */
    static Gap cut(long offset, long logEnd) {
        long latest = Math.max(0, Math.min(logEnd, offset - 1));
        return new Gap(
                offset,
                "the table is at offset %d, but the log has lost its end, at offset %d or earlier: give the earlier one if the broker's log names it"
                        .formatted(offset, latest),
                latest);
    }

    /** The offsets up to {@code emptyUntil} are empty, and may have held deletes. */
    static Gap compacted(long offset, long emptyUntil, TombstoneRetention retention) {
        return new Gap(
                offset,
                ("compaction may have removed deletes from offset %d on, as the route is more than %s behind."
                                + " Rows that they deleted would stay: to be rid of those, read the topic into a new table")
                        .formatted(offset, retention),
                emptyUntil);
    }

    static Gap tooLarge(long offset, long bytes, long heapBytes) {
        return new Gap(
                offset,
                "the message at offset %d takes %d bytes when expanded: to store it, run Firn with a heap of %d MB or more"
                        .formatted(offset, bytes, (heapBytes >> 20) + 1),
                offset + 1);
    }
}
