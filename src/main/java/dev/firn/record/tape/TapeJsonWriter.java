package dev.firn.record.tape;

import dev.firn.runtime.memory.TooLargeException;
import dev.firn.runtime.text.Excerpts;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Base64;

/** Values as compact JSON text. Numbers keep the digits that were sent. */
public final class TapeJsonWriter {
    private static final int MAX_BYTES = 1 << 30;
    private static final int BASE64_CHUNK_BYTES = 3 * 128;
    private static final byte[] NOWHERE = {};

    private final Tape tape;
    private final byte[] out;
    private final int limit;
    private int length;

    /** What does not fit into {@code out} is only counted, and counting stops soon after {@code limit}. */
    private TapeJsonWriter(Tape tape, byte[] out, int limit) {
        this.tape = tape;
        this.out = out;
        this.limit = limit;
    }

    /** The number of bytes that {@link #of} gives. */
    public static int length(Tape tape, int token) {
        TapeJsonWriter text = new TapeJsonWriter(tape, NOWHERE, MAX_BYTES);
        text.value(token);
        if (text.length > MAX_BYTES) {
            throw new TooLargeException("Cannot hold more than 1 GB of text in one value: send smaller records");
        }
        return text.length;
    }

    public static byte[] of(Tape tape, int token, int length) {
        TapeJsonWriter text = new TapeJsonWriter(tape, new byte[length], length);
        text.value(token);
        return text.out;
    }

    /** Writes a value from here on, and returns its end. If that is past the array's, call again with more room. */
    public static int write(Tape tape, int token, byte[] out, int at) {
        TapeJsonWriter text = new TapeJsonWriter(tape, out, MAX_BYTES);
        text.length = at;
        text.value(token);
        return text.length;
    }

    /** Writes a name as one step of a JSON Pointer that lies in a JSON string. Each byte may take six. */
    public static int writeStep(Tape tape, byte[] name, int from, int to, byte[] out, int at) {
        TapeJsonWriter text = new TapeJsonWriter(tape, out, Integer.MAX_VALUE);
        text.length = at;
        text.put('/');
        for (int i = from; i < to; i++) {
            switch (name[i]) {
                case '~' -> text.put("~0");
                case '/' -> text.put("~1");
                default -> text.escaped(name[i] & 0xff);
            }
        }
        return text.length;
    }

    /** The start of a value, for messages. */
    public static String excerpt(Tape tape, int token) {
        int room = 4 * (Excerpts.MAX_CHARS + 1);
        TapeJsonWriter text = new TapeJsonWriter(tape, new byte[room], room);
        text.value(token);
        return Excerpts.of(new String(text.out, 0, Math.min(text.length, room), StandardCharsets.UTF_8));
    }

    /** The text, without quotes, of a token that has only a number. */
    public static String plain(TokenType kind, long number) {
        return switch (kind) {
            case NULL -> "null";
            case BOOLEAN -> Boolean.toString(number != 0);
            case FLOAT, DOUBLE -> PlainText.of(Double.longBitsToDouble(number), kind == TokenType.FLOAT);
            case DATE -> LocalDate.ofEpochDay(number).toString();
            case INSTANT -> instant(number).toString();
            case LOCAL_TIMESTAMP ->
                DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(instant(number).atOffset(ZoneOffset.UTC));
            default -> Long.toString(number);
        };
    }

    private static Instant instant(long micros) {
        return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }

    private void value(int token) {
        TokenType kind = tape.kind(token);
        long number = tape.number(token);
        switch (kind) {
            case OBJECT, ARRAY -> container(token, kind == TokenType.OBJECT);
            case TEXT, CELL -> quoted(tape.bytes(token), tape.from(token), tape.to(token));
            case BINARY -> base64(tape.bytes(token), tape.from(token), tape.to(token));
            case NUMBER -> put(tape.bytes(token), tape.from(token), tape.to(token));
            case NULL, BOOLEAN, INTEGER -> put(plain(kind, number));
            case FLOAT, DOUBLE -> {
                double value = Double.longBitsToDouble(number);
                put(
                        Double.isFinite(value)
                                ? PlainText.asJson(value, kind == TokenType.FLOAT)
                                : '"' + plain(kind, number) + '"');
            }
            case DATE, INSTANT, LOCAL_TIMESTAMP -> put('"' + plain(kind, number) + '"');
        }
    }

    private void container(int token, boolean object) {
        put(object ? '{' : '[');
        int part = token + 1;
        while (part < tape.after(token) && length <= limit) {
            if (part > token + 1) {
                put(',');
            }
            if (object) {
                value(part++);
                put(':');
            }
            value(part);
            part = tape.after(part);
        }
        put(object ? '}' : ']');
    }

    private void quoted(byte[] bytes, int from, int to) {
        put('"');
        for (int i = from; i < to && length <= limit; i++) {
            escaped(bytes[i] & 0xff);
        }
        put('"');
    }

    private void escaped(int next) {
        switch (next) {
            case '"' -> put("\\\"");
            case '\\' -> put("\\\\");
            case '\n' -> put("\\n");
            case '\r' -> put("\\r");
            case '\t' -> put("\\t");
            default -> {
                if (next < ' ') {
                    put(next < 0x10 ? "\\u000" : "\\u001");
                    put(Character.forDigit(next & 0xf, 16));
                } else {
                    put(next);
                }
            }
        }
    }

    private void base64(byte[] bytes, int from, int to) {
        put('"');
        for (int i = from; i < to && length <= limit; i += BASE64_CHUNK_BYTES) {
            put(Base64.getEncoder().encodeToString(Arrays.copyOfRange(bytes, i, Math.min(to, i + BASE64_CHUNK_BYTES))));
        }
        put('"');
    }

    private void put(byte[] bytes, int from, int to) {
        for (int i = from; i < to && length <= limit; i++) {
            put(bytes[i]);
        }
    }

    private void put(String ascii) {
        for (int i = 0; i < ascii.length(); i++) {
            put(ascii.charAt(i));
        }
    }

    private void put(int next) {
        if (length < out.length) {
            out[length] = (byte) next;
        }
        length++;
    }
}
