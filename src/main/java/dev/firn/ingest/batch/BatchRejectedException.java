package dev.firn.ingest.batch;

import java.util.List;

/** A batch was rejected for its content. Nothing of it was stored. */
public final class BatchRejectedException extends RuntimeException {
    /** Why. */
    public enum Cause {
        /** The body cannot be split into records. */
        MALFORMED,
        /** A strict request holds a bad record. */
        BAD_RECORDS,
        /** The batch is for an upsert table, and its table is none. */
        NO_KEY,
        /** It has a truncate from a topic of several partitions. */
        UNORDERED_TRUNCATE,
        /** Its events show a change of their source table that only the table's owner can judge. */
        SOURCE_CHANGED,
        /** The table's files are being rewritten to follow a change of its source: send it again. */
        MIGRATING,
        /** The idempotency key was used with another body. */
        KEY_REUSED,
        /** The table would be one more than may be auto-created. */
        TOO_MANY_TABLES,
        /** The table does not stand where the batch begins, or has changed under it: read again from its offsets. */
        OFFSET_MISMATCH
    }

    private final Cause why;
    private final transient List<IngestResult.RecordError> errors;

    public BatchRejectedException(Cause why, String message) {
        this(why, message, List.of());
    }

    public BatchRejectedException(Cause why, String message, List<IngestResult.RecordError> errors) {
        super(message, null, false, false);
        this.why = why;
        this.errors = errors;
    }

    public Cause why() {
        return why;
    }

    /** The first few bad records, if those are the cause. */
    public List<IngestResult.RecordError> errors() {
        return errors;
    }
}
