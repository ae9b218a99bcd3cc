package dev.firn.ingest.batch;

import dev.firn.ingest.batch.Outcome.Reason;
import java.util.List;

/** Firn itself has decided not to store a batch. Nothing of it was stored. */
public final class BatchRejectedException extends RuntimeException {
    /** Why. */
    public enum Cause {
        /** The body cannot be split into records. */
        MALFORMED(Reason.REJECTED),
        /** A strict request holds a bad record. */
        BAD_RECORDS(Reason.REJECTED),
        /** The idempotency key was used with another body. */
        KEY_REUSED(Reason.REJECTED),
        /** The batch needs an upsert table, and its table has no key. */
        NO_KEY(Reason.BLOCKED),
        /** The table mirrors a database, and the batch is from elsewhere. */
        MIRROR(Reason.BLOCKED),
        /** A column of the source would hold a value that the table hashes elsewhere. */
        UNMASKED(Reason.BLOCKED),
        /** The table would be one more than may be auto-created. */
        TOO_MANY_TABLES(Reason.BLOCKED),
        /** A rollback has removed rows from before the table's position, so going on would leave a gap. */
        ROLLED_BACK(Reason.BLOCKED),
        /** The batch has a truncate from a topic of several partitions. */
        UNORDERED_TRUNCATE(Reason.BLOCKED_AT_MESSAGE),
        /** Its events show a change of their source table that only the table's owner can judge. */
        SOURCE_CHANGED(Reason.BLOCKED_AT_MESSAGE),
        /** The table's files are being rewritten to follow a change of its source. */
        MIGRATING(Reason.INTERRUPTED),
        /** The table does not stand where the batch begins. */
        OFFSET_MISMATCH(Reason.MISPLACED),
        /** The table that has the source's earlier batches was dropped or renamed. */
        TABLE_GONE(Reason.MISPLACED),
        /** The table has changed, and the batch no longer has the messages or message keys to be decoded for it. */
        MESSAGES_NEEDED(Reason.SENT_BACK),
        /** The batch that it follows was not stored. */
        OUT_OF_TURN(Reason.SENT_BACK);

        final Reason reason;

        Cause(Reason reason) {
            this.reason = reason;
        }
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
