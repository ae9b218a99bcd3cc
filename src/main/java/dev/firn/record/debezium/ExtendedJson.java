package dev.firn.record.debezium;

import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.Base64Text;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.Base64;
import java.util.UUID;

/**
 * Copies MongoDB's Extended JSON from one tape to another, and turns the objects that stand for BSON's types into values. It
 * reads the legacy, canonical and relaxed forms. An object that stands for no single value is copied as it is.
 */
final class ExtendedJson {
    private static final int UUID_BYTES = 16;
    private static final int MAX_NUMBER_CHARS = 64;

    private final Tape in;
    private final Tape out;

    ExtendedJson(Tape in, Tape out) {
        this.in = in;
        this.out = out;
    }

    /** Adds an object's fields to the object that is being written. */
    void copyFields(int object) {
        for (int name = object + 1; name < in.after(object); name = in.after(name + 1)) {
            out.setWriterType(out.copyWithFault(in, name), 0);
            copy(name + 1);
        }
    }

    void copy(int token) {
        TokenType kind = in.kind(token);
        if (kind == TokenType.ARRAY) {
            int array = out.add(TokenType.ARRAY, 0);
            for (int element = token + 1; element < in.after(token); element = in.after(element)) {
                copy(element);
            }
            out.end(array);
        } else if (kind != TokenType.OBJECT) {
            out.copyWithFault(in, token);
        } else if (!addValue(token)) {
            int object = out.add(TokenType.OBJECT, 0);
            copyFields(token);
            out.end(object);
        }
    }

    /** Returns false, and adds nothing, unless the object stands for a value. */
    private boolean addValue(int object) {
        int name = object + 1;
        if (name == in.after(object) || in.length(name) == 0 || in.bytes(name)[in.from(name)] != '$') {
            return false;
        }
        int value = name + 1;
        if (Tokens.fieldCount(in, object) > 1) {
            return Tokens.fieldCount(in, object) == 2
                    && addBinary(Tokens.field(in, object, "$binary"), Tokens.field(in, object, "$type"));
        }
        try {
            switch (in.name(name)) {
                case "$oid", "$numberDecimal", "$symbol", "$code", "$uuid" -> {
                    return in.kind(value) == TokenType.TEXT && out.copyWithFault(in, value) >= 0;
                }
                case "$binary" -> {
                    return addBinary(Tokens.field(in, value, "base64"), Tokens.field(in, value, "subType"));
                }
                case "$numberInt", "$numberLong" -> out.add(TokenType.INTEGER, Long.parseLong(shortText(value)));
                case "$numberDouble" ->
                    out.add(TokenType.DOUBLE, Double.doubleToLongBits(Double.parseDouble(shortText(value))));
                case "$date" -> {
                    Instant time = instant(value);
                    TypedTokens.addInstant(time.getEpochSecond(), time.getNano(), out);
                }
                case "$undefined" -> out.add(TokenType.NULL, 0);
                default -> {
                    return false;
                }
            }
            return true;
        } catch (NumberFormatException | DateTimeException e) {
            return false;
        }
    }

    private Instant instant(int value) {
        return switch (in.kind(value)) {
            case INTEGER -> Instant.ofEpochMilli(in.number(value));
            case OBJECT -> Instant.ofEpochMilli(Long.parseLong(shortText(Tokens.field(in, value, "$numberLong"))));
            default -> OffsetDateTime.parse(shortText(value)).toInstant();
        };
    }

    private boolean addBinary(int base64, int subtype) {
        if (!Tokens.is(in, base64, TokenType.TEXT)
                || subtype == Tokens.ABSENT
                || !Base64Text.isValid(in.bytes(base64), in.from(base64), in.to(base64))) {
            return false;
        }
        // Reserve scratch space before decoding, because that is what charges these bytes to the memory budget.
        int start = out.reserve(in.length(base64));
        byte[] bytes = Base64.getDecoder().decode(Arrays.copyOfRange(in.bytes(base64), in.from(base64), in.to(base64)));
        if (bytes.length == UUID_BYTES && (Tokens.isText(in, subtype, "04") || Tokens.isText(in, subtype, "4"))) {
            ByteBuffer uuid = ByteBuffer.wrap(bytes);
            out.add(TokenType.TEXT, new UUID(uuid.getLong(), uuid.getLong()).toString());
        } else {
            System.arraycopy(bytes, 0, out.scratch(), start, bytes.length);
            out.add(TokenType.BINARY, out.scratch(), start, start + bytes.length);
        }
        return true;
    }

    private String shortText(int token) {
        return Tokens.is(in, token, TokenType.TEXT) && in.length(token) <= MAX_NUMBER_CHARS ? in.name(token) : "";
    }
}
