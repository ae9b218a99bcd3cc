package dev.firn.schema;

import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;

/** A scalar token as text without surrounding spaces, to be read as whatever a column needs. */
final class Scalar {
    final NumberText number = new NumberText();
    final TimeText time = new TimeText();

    private byte[] bytes = {};
    private int from;
    private int to;

    /** Looks at a token. Binary values, objects and arrays give the empty text, which no type takes. */
    Scalar of(Tape tape, int token) {
        Kind kind = tape.kind(token);
        if (kind == Kind.TEXT || kind == Kind.NUMBER || kind == Kind.CELL) {
            bytes = tape.bytes(token);
            from = tape.from(token);
            to = tape.to(token);
            while (from < to && isSpace(bytes[from])) {
                from++;
            }
            while (from < to && isSpace(bytes[to - 1])) {
                to--;
            }
        } else {
            bytes = spelled(kind, tape.number(token)).getBytes(StandardCharsets.US_ASCII);
            from = 0;
            to = bytes.length;
        }
        return this;
    }

    private static String spelled(Kind kind, long number) {
        if (kind == Kind.FLOAT || kind == Kind.DOUBLE) {
            double value = Double.longBitsToDouble(number);
            if (Double.isFinite(value) && value == Math.rint(value)) {
                // The shortest text of a large double is a different integer.
                return new BigDecimal(value).toPlainString();
            }
        }
        return kind == Kind.BINARY || kind.isContainer() ? "" : JsonText.plain(kind, number);
    }

    private static boolean isSpace(byte next) {
        return next == ' ' || next == '\t';
    }

    int length() {
        return to - from;
    }

    /** Whether it is this word, which is given in lower case, in any case. */
    boolean is(String word) {
        if (word.length() != length()) {
            return false;
        }
        for (int i = 0; i < word.length(); i++) {
            if (Character.toLowerCase(bytes[from + i]) != word.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    int byteAt(int index) {
        return bytes[from + index];
    }

    boolean readNumber() {
        return number.read(bytes, from, to);
    }

    TimeText.Form readTimestamp() {
        return time.read(bytes, from, to);
    }

    boolean readTime() {
        return time.readTime(bytes, from, to);
    }
}
