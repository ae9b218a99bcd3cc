package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.column.TargetTable;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.IgnoredFields;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * Takes a table's ignored fields out of a record's own bytes. It parses the record and writes the rest anew, in a form that
 * decodes to the same row. One thread at a time may use it.
 */
public final class RecordRedactor implements AutoCloseable {

    /** What is left of a record. */
    public sealed interface Result {}

    /** The record without its ignored fields, which is the very same payload if it is JSON and has none. */
    public record Kept(Payload record) implements Result {}

    /** The record could not be split into fields, so nothing of it is kept. The reason quotes none of its values. */
    public record Unparsed(@Nullable String reason) implements Result {}

    private final RecordReaders readers;
    private final TargetTable target;
    private final IgnoredFields ignored;
    private final Reservation memory;
    private final Tape in;
    private final Tape out;
    private final EventRedactor events;
    private final MessageKeyReader keys;

    // The last TypedJson context and what it was made from, cached because the next record nearly always has the same.
    private List<Type> writerTypes = List.of();
    private @Nullable String avroSchema;
    private @Nullable String context;

    RecordRedactor(RecordReaders readers, TargetTable target, Limits limits, Reservation memory) {
        this.readers = readers;
        this.target = target;
        this.ignored = new IgnoredFields(target.properties());
        this.memory = memory;
        this.in = new Tape(memory);
        this.out = new Tape(memory);
        this.events = new EventRedactor(ignored, in, out, limits.depth(), memory);
        this.keys = new MessageKeyReader(readers, target, null, limits, memory);
    }

    /** Whether this dotted name is that of an ignored field, or of one within it. */
    public boolean ignores(String field) {
        return ignored.covers(field);
    }

    /** Redacts one record. The memory is left charged with what is new in the result. */
    public Result record(Payload record, ChangeMode.Envelope envelope) {
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = readers.open(record, target, in, buffers);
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
        out.begin();
        ignored.copyWithout(in, 0, "", out);
        if (!out.isValidObject()) {
            return null;
        }
        return out.after(0) == in.after(0) ? key : typed(null, null);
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
        String eventSchema = envelope == ChangeMode.Envelope.NONE ? null : RecordReaders.avroSchemaOf(record);
        out.begin();
        if (envelope == ChangeMode.Envelope.NONE) {
            ignored.copyWithout(in, 0, "", out);
        } else {
            events.copy(eventSchema);
        }
        if (out.kind(0) == TokenType.NULL && out.fault() == null) {
            return new Kept(record);
        }
        if (!out.isValidObject()) {
            return new Unparsed(out.fault());
        }
        boolean isJson = record.format() == InputFormat.JSON || record.format() == InputFormat.NDJSON;
        if (isJson && envelope == ChangeMode.Envelope.NONE && out.after(0) == in.after(0)) {
            return new Kept(record);
        }
        // A DOUBLE token in JSON is a NaN or an infinity, which plain JSON cannot write back. TypedJson keeps those.
        if (isJson && IntStream.range(0, out.after(0)).noneMatch(token -> out.kind(token) == TokenType.DOUBLE)) {
            memory.grow(out.jsonLength(0));
            return new Kept(new Payload(record.format(), out.toJson(), null, record.extraFields()));
        }
        return new Kept(typed(eventSchema, record.extraFields()));
    }

    private Payload typed(@Nullable String eventSchema, byte @Nullable [] extraFields) {
        if (context == null || !writerTypes.equals(in.writerTypes()) || !Objects.equals(avroSchema, eventSchema)) {
            writerTypes = List.copyOf(in.writerTypes());
            avroSchema = eventSchema;
            context = TypedJson.context(writerTypes, eventSchema);
            memory.grow(2L * context.length());
        }
        return new Payload(InputFormat.TYPED_JSON, TypedJson.write(out, memory), context, extraFields);
    }
}
