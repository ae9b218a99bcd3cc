package dev.firn.ingest.batch;

/** What becomes of bad input in a batch. */
public enum ErrorPolicy {
    /** All bad input becomes dead letters. Queues use this, as nobody could be told of a rejection. */
    DEAD_LETTER,
    /** A message that cannot be split into records rejects the batch. Bad records become dead letters. */
    REJECT_MALFORMED,
    /** Any bad input rejects the batch. */
    REJECT
}
