package dev.firn.table.deadletter;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.RecordRedactor;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Reservation;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the values of a table's masked fields out of its dead letters: out of their payloads, message keys, added fields
 * and reasons. A record that cannot be parsed keeps its origin and size, and no bytes. One thread at a time may use it.
 */
public final class LetterRedactor implements AutoCloseable {

    private static final String MASKS = FirnTableProperties.IGNORE_FIELDS + " or " + FirnTableProperties.HASH;
    private static final String NO_FIELDS = "Cannot split this into the fields of one record: send an object";
    private static final String REASON_NOT_KEPT =
            "Cannot show why this record was not stored, as the reason may quote a field of " + MASKS
                    + ": replay the letter to get a new one";
    private static final String FILE_NOT_KEPT =
            "Cannot store a message that was too large. Its bytes were erased, as they may hold a field of " + MASKS;

    private final RecordRedactor records;

    /** The reservation grows by the bytes that redacting makes, and stays so, as the letters keep those. */
    public LetterRedactor(TargetTable target, BatchDecoder decoder, Reservation memory) {
        this.records = decoder.redactor(target, memory);
    }

    /** The letter without any masked value. One that was redacted before stays the same. */
    public DeadLetter redact(DeadLetter letter) {
        Payload raw = letter.raw();
        if (letter.mode().operation() == ChangeMode.Operation.TOMBSTONE) {
            return with(letter, raw, letter.reason());
        }
        if (raw.format() == InputFormat.UNREADABLE) {
            return withoutBytes(letter, letter.reason());
        }
        RecordRedactor.Result result = records.record(raw, letter.mode().envelope());
        String field = letter.field();
        // A memo was masked before its reason was written.
        boolean quotesMasked =
                field != null && records.masks(field) && !raw.format().isTransformed();
        String reason = quotesMasked
                ? "Cannot take the value of " + field + ", which is masked: replay the letter"
                : letter.reason();
        if (result instanceof RecordRedactor.Kept kept) {
            return with(letter, kept.record(), reason);
        }
        String cause = ((RecordRedactor.Unparsed) result).reason();
        return withoutBytes(letter, quotesMasked || cause == null ? NO_FIELDS : cause);
    }

    /**
     * The same for a letter that may have been stored before its table masked a field. If that had a masked value, its reason
     * goes too, since a reason can quote a whole object with the value inside.
     */
    public DeadLetter redactStored(DeadLetter letter) {
        DeadLetter redacted = redact(letter);
        boolean mayQuote = redacted.reason().equals(letter.reason())
                && redacted.raw().format() != InputFormat.UNREADABLE
                && !redacted.holdsTheSameAs(letter);
        return mayQuote ? redacted.withRaw(redacted.raw(), REASON_NOT_KEPT) : redacted;
    }

    /** A letter whose bytes lay in a file, for when that file is deleted. */
    static DeadLetter withoutFile(DeadLetter letter) {
        return letter.withRaw(
                new Payload(
                        InputFormat.UNREADABLE,
                        new byte[0],
                        FILE_NOT_KEPT,
                        letter.raw().extraFields()),
                FILE_NOT_KEPT);
    }

    /** The letter of a message that is not to be parsed, for a reason that quotes nothing of it. */
    public DeadLetter withoutBytes(DeadLetter letter, String cause) {
        Payload raw = letter.raw();
        String reason = raw.length() == 0
                ? cause
                : "%s. Its %d bytes are not kept, as they may hold a field of %s".formatted(cause, raw.length(), MASKS);
        Payload empty = new Payload(InputFormat.UNREADABLE, new byte[0], reason, raw.extraFields());
        // A letter from before the field was masked must not lose track of its file, or nothing would delete that.
        return with(letter, letter.payloadFile() == null ? empty : empty.withCause(raw.cause()), reason);
    }

    @Override
    public void close() {
        records.close();
    }

    private DeadLetter with(DeadLetter letter, Payload record, String reason) {
        Payload sentKey = letter.key();
        Payload key = sentKey == null ? null : records.key(sentKey);
        boolean lostItsRow =
                sentKey != null && key == null && letter.mode().operation() == ChangeMode.Operation.TOMBSTONE;
        return new DeadLetter(
                record.withExtraFields(redactFields(record.extraFields())),
                lostItsRow
                        ? "Cannot read the message's key. Its %d bytes are not kept, as they may hold a field of %s"
                                .formatted(Objects.requireNonNull(sentKey).length(), MASKS)
                        : reason,
                letter.field(),
                letter.origin(),
                letter.receivedAt(),
                letter.mode(),
                key,
                letter.arrival());
    }

    private byte @Nullable [] redactFields(byte @Nullable [] json) {
        return json != null
                        && records.record(Payload.of(InputFormat.JSON, json), ChangeMode.Envelope.NONE)
                                instanceof RecordRedactor.Kept kept
                        && kept.record().format() == InputFormat.JSON
                ? kept.record().bytes()
                : null;
    }
}
