package dev.firn.table.deadletter;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.RecordRedactor;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.value.TargetTable;
import dev.firn.runtime.memory.Reservation;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the values of a table's ignored fields out of its dead letters: out of their payloads, message keys, added fields
 * and reasons. A record that cannot be parsed keeps its origin and size, and no bytes. One thread at a time may use it.
 */
public final class LetterRedactor implements AutoCloseable {

    private static final Pattern QUOTED_CHARACTER = Pattern.compile(" but found ('.'|byte 0x\\p{XDigit}+)");
    private static final String NO_FIELDS = "Cannot split this into the fields of one record: send an object";

    private final RecordRedactor records;

    /** The memory is left charged with what is new in the letters. */
    public LetterRedactor(TargetTable target, BatchDecoder decoder, Reservation memory) {
        this.records = decoder.redactor(target, memory);
    }

    /** A parser's reason, without the character at which it stopped. */
    public static String withoutQuote(String reason) {
        return QUOTED_CHARACTER.matcher(reason).replaceAll("");
    }

    /** The letter without any ignored value. One that was redacted before stays the same. */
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
        boolean quotesIgnored = field != null && records.ignores(field);
        String reason = quotesIgnored
                ? "Cannot take the value of " + field + ", which is ignored: replay the letter"
                : letter.reason();
        if (result instanceof RecordRedactor.Kept kept) {
            return with(letter, kept.record(), reason);
        }
        String cause = ((RecordRedactor.Unparsed) result).reason();
        return withoutBytes(letter, quotesIgnored || cause == null ? NO_FIELDS : withoutQuote(cause));
    }

    /** The letter of a message that is not to be parsed, for a reason that quotes nothing of it. */
    public DeadLetter withoutBytes(DeadLetter letter, String cause) {
        Payload raw = letter.raw();
        String reason = raw.length() == 0
                ? cause
                : "%s. Its %d bytes are not kept, as they may hold a field of %s"
                        .formatted(cause, raw.length(), FirnTableProperties.IGNORE_FIELDS);
        Payload empty = new Payload(InputFormat.UNREADABLE, new byte[0], reason, raw.extraFields());
        // A letter from before the field was ignored must not lose track of its file, or nothing would delete that.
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
                                .formatted(Objects.requireNonNull(sentKey).length(), FirnTableProperties.IGNORE_FIELDS)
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
                ? kept.record().bytes()
                : null;
    }
}
