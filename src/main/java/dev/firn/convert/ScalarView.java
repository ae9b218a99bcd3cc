package dev.firn.convert;

import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;

/** A scalar token as text without surrounding spaces, to be read as whatever a column needs. */
final class ScalarView {
    final NumberParser number = new NumberParser();
    final TimestampParser time = new TimestampParser();

    private byte[] bytes = {};
    private int from;
    private int to;

    /** Looks at a token. Binary values, objects and arrays give the empty text, which no type takes. */
    ScalarView of(Tape tape, int token) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.TEXT || kind == TokenType.NUMBER || kind == TokenType.CELL) {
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

    private static String spelled(TokenType kind, long number) {
        if (kind == TokenType.FLOAT || kind == TokenType.DOUBLE) {
            double value = Double.longBitsToDouble(number);
            if (Double.isFinite(value) && value == Math.rint(value)) {
                // The shortest text of a large double is a different integer.
                return new BigDecimal(value).toPlainString();
            }
        }
        return kind == TokenType.BINARY || kind.isContainer() ? "" : TapeJsonWriter.plain(kind, number);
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

    TimestampParser.TextForm readTimestamp() {
        return time.read(bytes, from, to);
    }

    boolean readTime() {
        return time.readTime(bytes, from, to);
    }
}
