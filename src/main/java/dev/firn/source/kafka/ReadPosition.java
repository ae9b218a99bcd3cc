package dev.firn.source.kafka;

import dev.firn.table.dedup.OffsetMetadata;

/** How far a partition was read: the next offset, and what the table is to keep beside it. */
record ReadPosition(long offset, OffsetMetadata metadata) {
    /** An earlier offset of the same poll. Only the epoch holds for that too. */
    ReadPosition backTo(long earlier) {
        return earlier == offset ? this : new ReadPosition(earlier, metadata.withCaughtUp(OffsetMetadata.UNKNOWN_TIME));
    }
}
