package dev.firn.record.rescued;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.firn.model.vector.BytesVector;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Puts JSON text that a string column holds back on a tape. Numbers keep their digits. */
public final class StoredJsonReader {
    /** The deepest nesting that is read: more than any record may have, but not enough to overflow the stack. */
    static final int MAX_DEPTH = 128;

    // The text, the parser's buffer, a builder and one string from it, at two bytes a character.
    private static final int COPIES = 8;
    // Longer text is streamed, so that only one of its tokens is copied at a time.
    private static final int MAX_COPIED_BYTES = 16 << 10;
    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MAX_DEPTH)
                    .maxStringLength(Integer.MAX_VALUE)
                    .maxNameLength(Integer.MAX_VALUE)
                    .maxNumberLength(Integer.MAX_VALUE)
                    .build())
            .build();

    private StoredJsonReader() {}

    /** Replaces what is on the tape. Returns false unless the text is one object or array. */
    public static boolean read(BytesVector column, int index, Tape tape, Reservation memory) {
        int start = column.start(index);
        int length = column.end(index) - start;
        tape.begin();
        try (ScopedReservation scoped = new ScopedReservation(memory);
                JsonParser parser = open(column.data(), start, length, scoped)) {
            JsonToken first = parser.nextToken();
            if (first == null || !first.isStructStart()) {
                return false;
            }
            value(parser, tape);
            return parser.nextToken() == null;
        } catch (IOException notJson) {
            return false;
        }
    }

    /** As {@link #read}, but returns false for an array too. */
    static boolean readObject(BytesVector column, int index, Tape tape, Reservation memory) {
        return read(column, index, tape, memory) && tape.kind(0) == TokenType.OBJECT;
    }

    private static JsonParser open(byte[] text, int start, int length, ScopedReservation memory) throws IOException {
        if (length <= MAX_COPIED_BYTES) {
            memory.grow((long) COPIES * length);
            return JSON.createParser(new String(text, start, length, StandardCharsets.UTF_8));
        }
        memory.grow((long) COPIES * (MAX_COPIED_BYTES + longestToken(text, start, start + length)));
        return JSON.createParser(
                new InputStreamReader(new ByteArrayInputStream(text, start, length), StandardCharsets.UTF_8));
    }

    /** At least the length of the longest name, string or number. */
    private static long longestToken(byte[] text, int from, int to) {
        int longest = 0;
        int tokenStart = from;
        boolean quoted = false;
        for (int at = from; at < to; at += text[at] == '\\' ? 2 : 1) {
            quoted ^= text[at] == '"';
            if (text[at] == ',' && !quoted) {
                longest = Math.max(longest, at - tokenStart);
                tokenStart = at;
            }
        }
        return Math.max(longest, to - tokenStart);
    }

    private static void value(JsonParser parser, Tape tape) throws IOException {
        JsonToken token = parser.currentToken();
        switch (token) {
            case START_OBJECT, START_ARRAY -> {
                int container = tape.add(token == JsonToken.START_OBJECT ? TokenType.OBJECT : TokenType.ARRAY, 0);
                while (!parser.nextToken().isStructEnd()) {
                    value(parser, tape);
                }
                tape.end(container);
            }
            case FIELD_NAME, VALUE_STRING -> tape.add(TokenType.TEXT, parser.getText());
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> tape.add(TokenType.NUMBER, parser.getText());
            case VALUE_TRUE, VALUE_FALSE -> tape.add(TokenType.BOOLEAN, token == JsonToken.VALUE_TRUE ? 1 : 0);
            default -> tape.add(TokenType.NULL, 0);
        }
    }
}
