package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.json.JsonReader;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.Arrays;
import java.util.Map;
import java.util.StringJoiner;

/** Finds fields and text on a tape, and puts JSON text on one. */
final class Tokens {
    static final int ABSENT = -1;

    private Tokens() {}

    /** The value of an object's field, or {@link #ABSENT}, also if the token is absent or no object. */
    static int field(Tape tape, int object, String asciiName) {
        if (is(tape, object, TokenType.OBJECT)) {
            for (int name = object + 1; name < tape.after(object); name = tape.after(name + 1)) {
                if (isText(tape, name, asciiName)) {
                    return name + 1;
                }
            }
        }
        return ABSENT;
    }

    static int fieldCount(Tape tape, int object) {
        int count = 0;
        for (int name = object + 1; name < tape.after(object); name = tape.after(name + 1)) {
            count++;
        }
        return count;
    }

    static boolean is(Tape tape, int token, TokenType kind) {
        return token != ABSENT && tape.kind(token) == kind;
    }

    static boolean isText(Tape tape, int token, String ascii) {
        if (!(is(tape, token, TokenType.TEXT) || is(tape, token, TokenType.CELL))
                || tape.length(token) != ascii.length()) {
            return false;
        }
        for (int i = 0; i < ascii.length(); i++) {
            if (tape.bytes(token)[tape.from(token) + i] != ascii.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    /** A short text, or the empty one for any other token. */
    static String text(Tape tape, int token) {
        return is(tape, token, TokenType.TEXT) ? tape.name(token) : "";
    }

    /** Makes the JSON object in these bytes the record on a tape, and returns false if they hold anything else. */
    static boolean parseObject(byte[] json, int from, int to, Tape tape, int maxDepth) {
        if (from == to || json[from] != '{') {
            return false;
        }
        try {
            JsonReader reader =
                    new JsonReader(new Payload(InputFormat.JSON, json, from, to, null, null), tape, maxDepth);
            reader.next();
            reader.parse();
            return !reader.next() && tape.rejection() == null;
        } catch (MalformedInputException e) {
            return false;
        }
    }

    /** Makes an object of these names and JSON values the record on a tape. Returns false if a value is no JSON. */
    static boolean parseFields(Map<String, String> fields, Tape tape, int maxDepth) {
        StringJoiner object = new StringJoiner(",", "{", "}");
        fields.forEach((name, value) -> object.add(TextNode.valueOf(name) + ":" + value));
        byte[] json = object.toString().getBytes(UTF_8);
        return parseObject(json, 0, json.length, tape, maxDepth);
    }

    static boolean hasBytes(Tape tape, int token, byte[] bytes) {
        return Arrays.equals(tape.bytes(token), tape.from(token), tape.to(token), bytes, 0, bytes.length);
    }
}
