package dev.firn.record.format.json;

import static dev.firn.record.tape.ByteWords.TOP_BITS;
import static dev.firn.record.tape.ByteWords.byteAt;
import static dev.firn.record.tape.ByteWords.word;

import dev.firn.record.tape.ByteWords;
import dev.firn.record.tape.FieldPath;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** Looks at JSON text eight bytes at a time. */
public final class JsonBytes {
    /** Stands for the position after a value that is not of the kind that was asked for. */
    static final int OTHER = -1;

    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long QUOTES = ByteWords.repeated('"');
    private static final long BACKSLASHES = ByteWords.repeated('\\');
    private static final int TRUE = fourBytes("true");
    private static final int FALS = fourBytes("false");
    private static final int NULL = fourBytes("null");

    private JsonBytes() {}

    /** Marks the first quote, backslash or control character of a word, as {@link ByteWords#marks} does. */
    static long stops(long word) {
        return ByteWords.marks(word, QUOTES, BACKSLASHES);
    }

    /** The first position from here of a quote, a backslash, a control character or a byte outside ASCII. */
    public static int plainRun(byte[] in, int from) {
        int position = from;
        while (position <= in.length - Long.BYTES) {
            long word = word(in, position);
            long found = stops(word) | (word & TOP_BITS);
            if (found != 0) {
                return position + ByteWords.firstByte(found);
            }
            position += Long.BYTES;
        }
        while (position < in.length && in[position] >= ' ' && in[position] != '"' && in[position] != '\\') {
            position++;
        }
        return position;
    }

    /**
     * Skips the fields of an object, from this position on, that cannot lead to the wanted field. It stops at the first that
     * might, at one that is not a plainly valid scalar, and at the last before the limit, and returns where that field begins.
     */
    public static int afterOtherFields(byte[] in, int from, int limit, FieldPath wanted) {
        int field = from;
        while (true) {
            int name = afterSpace(in, field);
            int colon = endOfPlainString(in, name);
            if (colon == OTHER || wanted.endsName(colon - name - 2) || byteAt(in, colon) != ':') {
                return field;
            }
            int end = endOfScalar(in, afterSpace(in, colon + 1));
            if (end == OTHER || end >= limit || in[end] != ',') {
                return field;
            }
            field = end + 1;
        }
    }

    /** The position after the string that begins here, if it is one of printable ASCII without escapes. */
    static int endOfPlainString(byte[] in, int at) {
        if (byteAt(in, at) != '"') {
            return OTHER;
        }
        int end = plainRun(in, at + 1);
        return byteAt(in, end) == '"' ? end + 1 : OTHER;
    }

    static int endOfBoolean(byte[] in, int at) {
        int four = fourBytes(in, at);
        return four == TRUE ? at + 4 : four == FALS && byteAt(in, at + 4) == 'e' ? at + 5 : OTHER;
    }

    static int endOfNull(byte[] in, int at) {
        return fourBytes(in, at) == NULL ? at + 4 : OTHER;
    }

    static int afterSpace(byte[] in, int at) {
        return byteAt(in, at) == ' ' ? at + 1 : at;
    }

    static boolean isDigit(byte next) {
        return next >= '0' && next <= '9';
    }

    private static int endOfScalar(byte[] in, int at) {
        return switch (byteAt(in, at)) {
            case '"' -> endOfPlainString(in, at);
            case 't', 'f' -> endOfBoolean(in, at);
            case 'n' -> endOfNull(in, at);
            case '-' -> endOfDecimal(in, at + 1);
            default -> endOfDecimal(in, at);
        };
    }

    private static int endOfDecimal(byte[] in, int at) {
        int point = byteAt(in, at) == '0' ? at + 1 : endOfDigits(in, at);
        return point != OTHER && byteAt(in, point) == '.' ? endOfDigits(in, point + 1) : point;
    }

    private static int endOfDigits(byte[] in, int from) {
        int at = from;
        while (at < in.length && isDigit(in[at])) {
            at++;
        }
        return at == from ? OTHER : at;
    }

    private static int fourBytes(byte[] in, int at) {
        return at <= in.length - Integer.BYTES ? (int) INTS.get(in, at) : 0;
    }

    private static int fourBytes(String text) {
        return fourBytes(text.getBytes(StandardCharsets.US_ASCII), 0);
    }
}
