package dev.firn.record.format;

/** What one record does, once its message's {@link ChangeMode} and its envelope have been read. */
public enum RecordAction {
    /** Adds a row, which replaces the one with its key if the table has a key. */
    INSERT,
    /** Replaces the row with its key. */
    UPSERT,
    PATCH,
    /** A patch of the row that the message before it deletes, which so gets another key. */
    MOVE,
    DELETE,
    /** A delete that is taken without its version, because the record's value in that column cannot be trusted. */
    DELETE_ANY_VERSION,
    TRUNCATE,
    /** The input changes no row, as with a heartbeat, and is not counted as a record. */
    SKIP,
    /** The table's filter has dropped the record. */
    FILTERED,
    /** The same for a change of a mirrored row, which is therefore deleted. */
    FILTERED_DELETE
}
