package dev.firn.source.postgres;

/**
 * One change from the stream. Its rows are valid only until the next one is read.
 *
 * @param partition the oid of the partition that holds the row, for its first change since the stream began. Otherwise 0
 * @param former empty unless the server has sent the row's former identity, as it does for a delete or a new key
 * @param row empty unless this is an insert or an update
 * @param committedMicros since 1970
 */
record SentChange(
        Kind kind,
        Relation relation,
        long partition,
        SentRow former,
        SentRow row,
        LogPosition at,
        long committedMicros) {
    enum Kind {
        INSERT,
        UPDATE,
        DELETE,
        TRUNCATE,
        /** An insert, update or delete that does not fit in memory. Nothing is known of its rows. */
        OVERSIZED
    }
}
