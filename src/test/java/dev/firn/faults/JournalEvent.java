package dev.firn.faults;

/** What the schedules with a journal must have met for their results to mean something. The first ones are faults of its SQL. */
enum JournalEvent {
    /** The process dies before a statement. */
    CRASH,
    /** The database is out of reach. */
    IO_ERROR,
    /** The process stalls before a statement, while others go on. */
    STALL,
    /** The transaction is rolled back, and the caller cannot tell. */
    LOST_REQUEST,
    /** The transaction is committed, and its reply is lost. */
    LOST_REPLY,
    /** The process dies right after its transaction. */
    CRASH_AFTER_TRANSACTION,
    /** An entry has its id, and becomes visible only after others have gone on. */
    LATE_ID,
    /** The same, but its sender has given up by then. */
    ABANDONED_LATE_ID,
    /** A commit finds no memory, so that its round is cut into parts. */
    NO_MEMORY,
    /** A process finds that the holder to which it has forwarded a group has died. */
    DEAD_HOLDER,
    /** A holder loses its lease while it has stalled, and later goes on. */
    STALLED_HOLDER,
    /** Not a fault: a holder serves another process. */
    FORWARDED,
    /** Not a fault: an entry names staged files. */
    STAGED_BATCH,
    /** Not a fault: another engine changes the table while entries wait. */
    CHANGED_TABLE
}
