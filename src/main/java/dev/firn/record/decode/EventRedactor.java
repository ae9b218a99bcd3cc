package dev.firn.record.decode;

import dev.firn.record.debezium.ConnectRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.json.JsonReader;
import dev.firn.record.tape.IgnoredFields;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Copies a Debezium event without the ignored fields of its rows. It stays an event, as a replay reads it by the columns that
 * its table has then. Of the envelope it keeps only the parts that are known to repeat no value of the row.
 */
final class EventRedactor implements AutoCloseable {

    private static final Pattern ARRAY_INDEX = Pattern.compile("\\.\\d+(?=\\.|$)");

    private final IgnoredFields ignored;
    private final Tape in;
    private final Tape out;
    private final int maxDepth;
    private final ConnectRecord event;

    // For MongoDB's documents, which are JSON within a string.
    private final Tape document;
    private final Tape redacted;
    private final ScopedReservation documentTexts;

    EventRedactor(IgnoredFields ignored, Tape in, Tape out, int maxDepth, Reservation memory) {
        this.ignored = ignored;
        this.in = in;
        this.out = out;
        this.maxDepth = maxDepth;
        this.event = new ConnectRecord(in, null, maxDepth, memory);
        this.document = new Tape(memory);
        this.redacted = new Tape(memory);
        this.documentTexts = new ScopedReservation(memory);
    }

    /** Copies the event that is on the one tape to the other. */
    void copy(@Nullable String avroSchema) {
        documentTexts.close();
        event.load(avroSchema);
        if (event.payload() == 0) {
            copyPayload(0);
            return;
        }
        copyFields(0, (field, name) -> {
            if (field.equals("payload")) {
                out.copyWithFault(in, name);
                copyPayload(name + 1);
            } else {
                keep(name);
            }
        });
    }

    @Override
    public void close() {
        documentTexts.close();
        redacted.close();
        document.close();
        event.close();
    }

    private void copyPayload(int payload) {
        if (!isEnvelope(payload)) {
            copyFields(payload, (field, name) -> {
                if (field.equals("__deleted") || field.equals("__op")) {
                    keep(name);
                } else {
                    copyField(in, name, field, out);
                }
            });
            return;
        }
        copyFields(payload, (field, name) -> {
            switch (field) {
                case "before", "after" -> copyRow(name);
                case "op", "transaction", "ts_ms", "ts_us", "ts_ns" -> keep(name);
                case "source" -> copyPart(name, this::copySourceField);
                case "updateDescription" -> copyPart(name, this::copyUpdateField);
                default -> {}
            }
        });
    }

    /**
     * Copies a field of the event's "source", except "query": MySQL's connector can put the SQL statement there, with
     * the values of ignored fields in it.
     */
    private void copySourceField(String field, int name) {
        if (!field.equals("query")) {
            keep(name);
        }
    }

    private void copyUpdateField(String field, int name) {
        if (field.equals("updatedFields")) {
            copyRow(name);
        } else {
            keep(name);
        }
    }

    private boolean isEnvelope(int payload) {
        boolean hasOp = false;
        boolean hasPart = false;
        for (int name = payload + 1;
                in.kind(payload) == TokenType.OBJECT && name < in.after(payload);
                name = in.after(name + 1)) {
            switch (in.name(name)) {
                case "__deleted" -> {
                    return false;
                }
                case "op" -> hasOp |= in.kind(name + 1) == TokenType.TEXT;
                case "before", "after", "source" -> hasPart |= in.kind(name + 1) == TokenType.OBJECT;
                default -> {}
            }
        }
        return hasOp && hasPart;
    }

    private void copyRow(int name) {
        out.copyWithFault(in, name);
        int row = name + 1;
        if (in.kind(row) != TokenType.TEXT) {
            ignored.copyWithout(in, row, "", out);
            return;
        }
        JsonReader json = new JsonReader(
                new Payload(InputFormat.JSON, in.bytes(row), in.from(row), in.to(row), null, null), document, maxDepth);
        boolean hasDocument = json.next();
        if (hasDocument) {
            json.parse();
        }
        if (!hasDocument || !document.isValidObject()) {
            out.rejectNext("Cannot read the document in \"%s\": send a JSON object".formatted(in.name(name)));
            out.add(TokenType.NULL, 0);
            return;
        }
        redacted.begin();
        redacted.add(TokenType.OBJECT, 0);
        for (int field = 1; field < document.after(0); field = document.after(field + 1)) {
            // An update names a nested field by its path, as in items.0.price.
            String path = ARRAY_INDEX.matcher(document.name(field)).replaceAll("");
            if (!ignored.covers(path)) {
                copyField(document, field, path, redacted);
            }
        }
        redacted.end(0);
        documentTexts.grow(redacted.jsonLength(0));
        byte[] text = redacted.toJson();
        out.add(TokenType.TEXT, text, 0, text.length);
    }

    private void copyField(Tape from, int name, String path, Tape to) {
        if (!ignored.matches(path)) {
            to.copyWithFault(from, name);
            ignored.copyWithout(from, name + 1, path, to);
        }
    }

    private void copyPart(int name, BiConsumer<String, Integer> eachField) {
        out.copyWithFault(in, name);
        copyFields(name + 1, eachField);
    }

    /**
     * Copies an object, calling {@code eachField} with each name and its token to copy that field. Any other value
     * becomes null, as it might hold ignored data, and makes a bad record unless it was null already.
     */
    private void copyFields(int object, BiConsumer<String, Integer> eachField) {
        if (in.kind(object) != TokenType.OBJECT) {
            if (in.kind(object) != TokenType.NULL) {
                out.rejectNext("Cannot read this as a Debezium event: send a JSON object");
            }
            out.add(TokenType.NULL, 0);
            return;
        }
        int copy = out.copyWithFault(in, object);
        for (int name = object + 1; name < in.after(object); name = in.after(name + 1)) {
            eachField.accept(in.name(name), name);
        }
        out.end(copy);
    }

    private void keep(int name) {
        out.copyWithFault(in, name);
        out.copyValue(in, name + 1);
    }
}
