package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.FieldRules;
import dev.firn.record.column.TargetTable;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.FieldEditor;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.IgnoredFields;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.record.transform.Memo;
import dev.firn.record.transform.TableTransform;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Applies a table's masks to a record's own bytes. It parses the record and writes the rest anew, in a form that
 * decodes to the same row. One thread at a time may use it.
 */
public final class RecordRedactor implements AutoCloseable {

    /** What is left of a record. */
    public sealed interface Result {}

    /** The record with its masks, which is the very same payload if it is JSON and they change nothing. */
    public record Kept(Payload record) implements Result {}

    /** The record could not be split into fields, so nothing of it is kept. The reason quotes none of its values. */
    public record Unparsed(@Nullable String reason) implements Result {}

    private final RecordReaders readers;
    private final TargetTable target;
    private final FieldRules rules;
    private final FieldEditor masks;
    private final IgnoredFields ignored;
    private final @Nullable FieldPath unwrap;
    private final Reservation memory;
    private final Tape in;
    private final Tape out;
    private final EventRedactor events;
    private final MessageKeyReader keys;

    private final TypedPayloads payloads = new TypedPayloads();

    RecordRedactor(
            RecordReaders readers, TargetTable target, TableTransform transform, Limits limits, Reservation memory) {
        this.readers = readers;
        this.target = target;
        this.rules = transform.rules();
        this.ignored = new IgnoredFields(target.properties());
        this.masks = transform.newEditor(false, memory);
        this.unwrap = transform.unwrap().orElse(null);
        this.memory = memory;
        this.in = new Tape(memory);
        this.out = new Tape(memory);
        this.events = new EventRedactor(ignored, in, out, limits.depth(), memory);
        this.keys = new MessageKeyReader(readers, target, null, limits, memory);
    }

    /** Whether this dotted name is that of a masked field, or of one within it. */
    public boolean masks(String field) {
        return rules.masksPath(field);
    }

    /** Redacts one record. The memory is left charged with what is new in the result. */
    public Result record(Payload record, ChangeMode.Envelope envelope) {
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = readers.open(record, target, rules, in, buffers);
            if (!records.next()) {
                return new Unparsed(null);
            }
            records.parse();
            Result result = parsed(record, envelope);
            return records.next() ? new Unparsed(null) : result;
        } catch (MalformedInputException e) {
            return new Unparsed(e.reason());
        }
    }

    /** Redacts a message key, which gives null if it cannot be parsed. */
    public @Nullable Payload key(Payload key) {
        keys.read(key, in);
        if (in.rejection() != null || isBrokenJson()) {
            return null;
        }
        long edits = masks.edits();
        out.begin();
        masks.copyRecord(in, 0, out);
        if (!out.isValidObject()) {
            return null;
        }
        return masks.edits() == edits
                ? key
                : payloads.of(InputFormat.TYPED_JSON, out, in.writerTypes(), null, null, memory);
    }

    @Override
    public void close() {
        keys.close();
        events.close();
        out.close();
        in.close();
    }

    /**
     * Whether the key was read as one text value although it looks like a broken JSON object, which might hold ignored
     * fields.
     */
    private boolean isBrokenJson() {
        return in.after(0) == 3
                && in.kind(2) == TokenType.TEXT
                && new String(in.bytes(2), in.from(2), in.length(2), UTF_8).contains("\":");
    }

    private Result parsed(Payload record, ChangeMode.Envelope envelope) {
        if (in.rejection() != null) {
            return new Unparsed(in.rejection());
        }
        boolean isEvent =
                envelope != ChangeMode.Envelope.NONE && !record.format().isTransformed();
        // An event writes its values in ways of its own, whose hashes would not be those of its row.
        if (isEvent && rules.hashesAny()) {
            return new Unparsed("Cannot hash the values of a change event that was kept as it was sent");
        }
        String eventSchema = isEvent ? RecordReaders.avroSchemaOf(record) : null;
        long edits = masks.edits();
        out.begin();
        if (isEvent) {
            events.copy(eventSchema);
        } else if (record.format() == InputFormat.TRANSFORM_MEMO) {
            new Memo(in).copyMasked(masks, out);
        } else if (record.format() == InputFormat.TRANSFORMED_ROW) {
            // Its hashes have no marks, and would be hashed again.
            ignored.copyWithout(in, 0, "", out);
            return out.isValidObject()
                    ? new Kept(
                            out.after(0) == in.after(0)
                                    ? record
                                    : payloads.of(record.format(), out, in.writerTypes(), null, null, memory))
                    : new Unparsed(out.fault());
        } else {
            copyRecord();
        }
        if (out.kind(0) == TokenType.NULL && out.fault() == null) {
            return new Kept(record);
        }
        if (!out.isValidObject()
                || (record.format() == InputFormat.TRANSFORM_MEMO && out.kind(2) != TokenType.OBJECT)) {
            return new Unparsed(out.fault());
        }
        boolean isJson = record.format() == InputFormat.JSON || record.format() == InputFormat.NDJSON;
        if ((isJson || record.format().isTransformed()) && !isEvent && masks.edits() == edits) {
            return new Kept(record);
        }
        // Plain JSON can mark no hash, and can write back no DOUBLE token, which in JSON is a NaN or an infinity.
        if (isJson
                && IntStream.range(0, out.after(0))
                        .noneMatch(token -> out.kind(token) == TokenType.DOUBLE || FieldEditor.isHash(out, token))) {
            memory.grow(out.jsonLength(0));
            return new Kept(new Payload(record.format(), out.toJson(), null, record.extraFields()));
        }
        InputFormat format = record.format().isTransformed() ? record.format() : InputFormat.TYPED_JSON;
        return new Kept(payloads.of(format, out, in.writerTypes(), eventSchema, record.extraFields(), memory));
    }

    /** The items of an array that the table unwraps are masked as the records that they are to be. */
    private void copyRecord() {
        int array = unwrap == null || !in.isValidObject() ? -1 : unwrap.tokenIn(in);
        masks.copyRecord(in, 0, array >= 0 && in.kind(array) == TokenType.ARRAY ? array : -1, out);
    }
}
