package dev.firn.decode;

import dev.firn.batch.Limits;
import dev.firn.batch.Loan;
import dev.firn.batch.Message;
import dev.firn.schema.Tape;

/** Picks the parser for each message. Thread-safe. */
final class Formats {
    private final Limits limits;

    Formats(Limits limits) {
        this.limits = limits;
    }

    /** Opens a message. The loan is for the parser's own buffers, and can be closed after the last record. */
    Records open(Message message, Tape tape, Loan memory) {
        return switch (message.format()) {
            case JSON -> new JsonRecords(message, tape, limits.depth());
            case NDJSON -> new NdjsonRecords(message, tape, limits.depth());
            case UNREADABLE -> new UnreadableRecord(message, tape);
            default -> throw new BrokenInput("Cannot read " + message.format() + " yet");
        };
    }

    /** Adds the fields of a JSON object to the record on the tape. */
    void addFields(byte[] object, Tape tape) {
        try {
            if (tape.isSoundObject()) {
                new JsonScanner(tape, object, limits.depth(), false).moreFields();
            }
        } catch (BrokenInput e) {
            tape.refuse("Invalid JSON in the fields that are added to each record: " + e.reason());
        }
    }
}
