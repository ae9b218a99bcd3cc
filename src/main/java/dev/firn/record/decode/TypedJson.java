package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.json.JsonReader;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.StringTokenizer;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A parsed record of any format as text that people can read, and that gives the very same tokens again. Dead letters
 * store it, so it never changes: see docs/internals/stored-formats.md.
 */
final class TypedJson {

    private static final String VERSION = "1";
    // The heap for one note of a token's index, type and number, which is held in a builder, a string and bytes.
    private static final int NOTE_BYTES = 200;

    private TypedJson() {}

    /**
     * The context of records whose fields have these types.
     *
     * @param avroSchema that of a change event, which says what its values stand for
     */
    static String context(List<Type> writerTypes, @Nullable String avroSchema) {
        List<Types.NestedField> fields = new ArrayList<>();
        writerTypes.forEach(type -> fields.add(Types.NestedField.optional(0, "t" + (fields.size() + 1), type)));
        Type numbered = TypeUtil.assignFreshIds(Types.StructType.of(fields), new AtomicInteger()::incrementAndGet);
        return VERSION + "\n"
                + SchemaParser.toJson(new Schema(numbered.asStructType().fields())) + "\n"
                + Objects.requireNonNullElse(avroSchema, "");
    }

    /** The types that a context names. */
    static List<Type> writerTypes(String context) {
        try {
            return SchemaParser.fromJson(lines(context)[1]).columns().stream()
                    .map(Types.NestedField::type)
                    .toList();
        } catch (IllegalArgumentException | UncheckedIOException e) {
            throw invalid();
        }
    }

    /** The schema of a change event that came as Avro, or null. */
    static @Nullable String avroSchema(Payload record) {
        String schema = lines(Objects.requireNonNullElse(record.context(), ""))[2];
        return schema.isEmpty() ? null : schema;
    }

    /** The record on the tape, which has no fault. The memory is left charged with the result. */
    static byte[] write(Tape tape, Reservation memory) {
        int jsonLength = tape.jsonLength(0);
        try (ScopedReservation work = new ScopedReservation(memory)) {
            work.grow(jsonLength);
            StringBuilder notes = new StringBuilder("\n");
            for (int token = 0; token < tape.after(0); token++) {
                if (needsNote(tape, token)) {
                    work.grow(NOTE_BYTES);
                    notes.append(notes.length() > 1 ? " " : "")
                            .append(token)
                            .append(':')
                            .append(tape.kind(token).name().toLowerCase(Locale.ROOT))
                            .append(':')
                            .append(tape.number(token));
                }
            }
            memory.grow((long) jsonLength + notes.length());
            return ByteBuffer.allocate(jsonLength + notes.length())
                    .put(tape.toJson())
                    .put(notes.toString().getBytes(UTF_8))
                    .array();
        }
    }

    /** Puts a record on the tape. The memory must stay open for as long as that is read. */
    static void read(Payload record, List<Type> writerTypes, Tape tape, int maxDepth, ScopedReservation memory) {
        int lineEnd = record.from();
        while (lineEnd < record.to() && record.array()[lineEnd] != '\n') {
            lineEnd++;
        }
        memory.grow(2L * record.length());
        Tape json = new Tape(MemoryBudget.within(memory).reserve());
        JsonReader line = new JsonReader(
                new Payload(InputFormat.JSON, record.array(), record.from(), lineEnd, null, null), json, maxDepth);
        if (!line.next()) {
            throw invalid();
        }
        line.parse();
        tape.begin(writerTypes);
        StringTokenizer notes =
                new StringTokenizer(new String(record.array(), lineEnd, record.to() - lineEnd, UTF_8), "\n :");
        try {
            int noted = nextNoted(notes);
            for (int token = 0; token < json.after(0); token++) {
                if (token == noted) {
                    TokenType kind = TokenType.valueOf(notes.nextToken().toUpperCase(Locale.ROOT));
                    addAs(kind, Long.parseLong(notes.nextToken()), json, token, tape);
                    noted = nextNoted(notes);
                } else {
                    tape.copyWithFault(json, token);
                }
            }
        } catch (IllegalArgumentException | NoSuchElementException e) {
            throw invalid();
        }
    }

    /** Whether a token needs a note beside the JSON, because parsing its JSON alone could give a different token. */
    private static boolean needsNote(Tape tape, int token) {
        return switch (tape.kind(token)) {
            case NULL, BOOLEAN, OBJECT, ARRAY -> false;
            case TEXT -> tape.number(token) != 0;
            case INTEGER -> tape.number(token) == Long.MIN_VALUE;
            case NUMBER, CELL, FLOAT, DOUBLE, BINARY, DATE, INSTANT, LOCAL_TIMESTAMP -> true;
        };
    }

    private static int nextNoted(StringTokenizer notes) {
        return notes.hasMoreTokens() ? Integer.parseInt(notes.nextToken()) : -1;
    }

    private static void addAs(TokenType kind, long number, Tape json, int token, Tape tape) {
        switch (kind) {
            case TEXT, CELL -> tape.add(kind, json.bytes(token), json.from(token), json.to(token), (int) number);
            case NUMBER, BINARY -> {
                byte[] bytes = kind == TokenType.NUMBER
                        ? json.toJson(token)
                        : Base64.getDecoder()
                                .decode(Arrays.copyOfRange(json.bytes(token), json.from(token), json.to(token)));
                tape.add(kind, bytes, 0, bytes.length, (int) number);
            }
            default -> tape.add(kind, number);
        }
    }

    /** The version, the types and the Avro schema. */
    private static String[] lines(String context) {
        String[] lines = context.split("\n", 3);
        if (lines.length < 3 || !lines[0].equals(VERSION)) {
            throw invalid();
        }
        return lines;
    }

    private static MalformedInputException invalid() {
        return new MalformedInputException(
                "Invalid typed_json in a dead letter: upgrade this Firn, or send the record again");
    }
}
