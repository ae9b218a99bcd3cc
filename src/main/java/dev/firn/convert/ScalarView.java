package dev.firn.convert;

import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;

/** A scalar token as text without surrounding spaces, to be read as whatever a column needs. */
final class ScalarView {
    private static final int MAX_COMMA_NUMBER_CHARS = 64;

    final NumberParser number = new NumberParser();
    final TimestampParser time = new TimestampParser();

    private byte[] bytes = {};
    private int from;
    private int to;
    private boolean mayHaveComma;
    private boolean hasComma;
    private final byte[] withPoint = new byte[MAX_COMMA_NUMBER_CHARS];

    /** Looks at a token. Binary values, objects and arrays give the empty text, which no type takes. */
    ScalarView of(Tape tape, int token) {
        TokenType kind = tape.kind(token);
        mayHaveComma = kind == TokenType.CELL && tape.number(token) != 0;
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

    String text() {
        return new String(bytes, from, length(), StandardCharsets.UTF_8);
    }

    /** Whether it is one of the ways in which files spell a missing value. */
    boolean isNullMarker() {
        return length() == 0
                || (length() <= 4 && bytes[from] > '9' && (is("na") || is("n/a") || is("null") || is("\\n")));
    }

    /** The double that it names, if it is NaN or an infinity in any usual spelling, and else 0. */
    double notFinite() {
        if (is("nan")) {
            return Double.NaN;
        }
        if (is("infinity") || is("inf")) {
            return Double.POSITIVE_INFINITY;
        }
        return is("-infinity") || is("-inf") ? Double.NEGATIVE_INFINITY : 0;
    }

    boolean readNumber() {
        hasComma = false;
        return number.read(bytes, from, to) || (mayHaveComma && readWithComma());
    }

    /** Whether the number that was read had a decimal comma. */
    boolean hasDecimalComma() {
        return hasComma;
    }

    private boolean readWithComma() {
        int length = length();
        int comma = 1;
        while (comma < length && byteAt(comma) != ',') {
            comma++;
        }
        if (comma >= length - 1 || length > withPoint.length) {
            return false;
        }
        int first = byteAt(0) == '-' ? 1 : 0;
        // In 1,234 the comma could as well group thousands.
        if (length - comma == 4 && comma - first <= 3 && byteAt(first) != '0') {
            return false;
        }
        System.arraycopy(bytes, from, withPoint, 0, length);
        withPoint[comma] = '.';
        hasComma = true;
        return number.read(withPoint, 0, length);
    }

    TimestampParser.TextForm readTimestamp() {
        return time.read(bytes, from, to);
    }

    boolean readTime() {
        return time.readTime(bytes, from, to);
    }
}
