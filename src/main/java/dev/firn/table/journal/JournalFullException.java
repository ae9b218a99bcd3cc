package dev.firn.table.journal;

/** The journal holds as much as it may. Nothing of the batch was stored. */
public final class JournalFullException extends RuntimeException {
    public JournalFullException(long maxBytes) {
        super(
                "Cannot take records while the journal holds the %d bytes of firn.journal.max-size: send them again shortly"
                        .formatted(maxBytes),
                null,
                false,
                false);
    }
}
