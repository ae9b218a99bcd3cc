package dev.firn.record.format;

/** What one record does, once its message's {@link ChangeMode} and its envelope have been read. */
public enum RecordAction {
    /** Adds a row, which replaces the one with its key if the table has a key. */
    INSERT,
    /** Replaces the row with its key. */
    UPSERT,
    PATCH,
    DELETE,
    /** A delete whose version column, if it has one, is not to be believed. */
    DELETE_ANY_VERSION,
    TRUNCATE,
    /** It is no change of a row, and so no record. */
    SKIP
}
